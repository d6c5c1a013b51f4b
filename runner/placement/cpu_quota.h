/* The share of processor time that cgroups leave this process. */
#pragma once

/*
 * The tightest quota of its cgroup (v1 or v2) and of those above, in CPUs, rounded up; 0 if there
 * is none. Reads /proc and /sys below `root`, which is "/" outside tests.
 */
unsigned cpu_quota_read(const char *root);
