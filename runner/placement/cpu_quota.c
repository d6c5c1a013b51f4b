#include "runner/placement/cpu_quota.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* The file cut at each separator; empty if it cannot be read. */
static GStrv read_parts(const char *folder, const char *name, const char *separator)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return g_strsplit(text ? text : "", separator, -1);
}

/* No quota is spelt "max" in v2 and -1 in v1; both, like a missing file, give no positive number.
 */
static gint64 read_number(const char *folder, const char *name, unsigned position)
{
    g_auto(GStrv) words = read_parts(folder, name, " ");
    return position < g_strv_length(words) ? g_ascii_strtoll(words[position], NULL, 10) : 0;
}

static unsigned quota_in(const char *folder, bool v2)
{
    gint64 quota = read_number(folder, v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota <= 0)
        return G_MAXUINT;
    gint64 period = read_number(folder, v2 ? "cpu.max" : "cpu.cfs_period_us", v2 ? 1 : 0);
    return period > 0 ? (unsigned)MIN((quota - 1) / period + 1, G_MAXUINT) : G_MAXUINT;
}

static bool lists_cpu(const char *controllers)
{
    g_auto(GStrv) names = g_strsplit(controllers, ",", -1);
    return g_strv_contains((const char *const *)names, "cpu");
}

/* From lines such as "0::/user.slice" (v2) and "3:cpu,cpuacct:/docker/1f" (v1). */
static char *own_cgroup(char **memberships, bool v2)
{
    for (; *memberships; memberships++) {
        g_auto(GStrv) fields = g_strsplit(*memberships, ":", 3);
        if (g_strv_length(fields) == 3 && (v2 ? !*fields[1] : lists_cpu(fields[1])))
            return g_strdup(fields[2]);
    }
    return NULL;
}

/* A container mounts only its own part of the hierarchy, from `mounted_part` down. */
static unsigned quota_along(const char *mount_point, const char *mounted_part, const char *cgroup,
                            bool v2)
{
    const char *below = g_str_has_prefix(cgroup, mounted_part) ? cgroup + strlen(mounted_part) : "";
    g_auto(GStrv) steps = g_strsplit(below, "/", -1);
    g_autoptr(GString) folder = g_string_new(mount_point);
    unsigned quota = quota_in(folder->str, v2);
    for (char **step = steps; *step; step++) {
        g_string_append_printf(folder, "/%s", *step);
        unsigned here = quota_in(folder->str, v2);
        quota = MIN(quota, here);
    }
    return quota;
}

/* A line of mountinfo: ID PARENT DEVICE PART POINT OPTIONS... - TYPE SOURCE CONTROLLERS */
static unsigned quota_of_mount(const char *root, const char *line, char **memberships)
{
    const char *tail = strstr(line, " - cgroup");
    if (!tail)
        return G_MAXUINT;
    g_auto(GStrv) fields = g_strsplit(line, " ", -1);
    bool v2 = g_str_has_prefix(tail, " - cgroup2 ");
    g_autofree char *cgroup = own_cgroup(memberships, v2);
    if (!cgroup || g_strv_length(fields) < 5 || (!v2 && !lists_cpu(strrchr(line, ' ') + 1)))
        return G_MAXUINT;

    g_autofree char *mounted_part = g_strcompress(fields[3]);
    g_autofree char *point = g_strcompress(fields[4]);
    g_autofree char *mount_point = g_build_filename(root, point, NULL);
    return quota_along(mount_point, mounted_part, cgroup, v2);
}

unsigned cpu_quota_read(const char *root)
{
    g_auto(GStrv) memberships = read_parts(root, "proc/self/cgroup", "\n");
    g_auto(GStrv) mounts = read_parts(root, "proc/self/mountinfo", "\n");
    unsigned quota = G_MAXUINT;
    for (char **mount = mounts; *mount; mount++) {
        unsigned here = quota_of_mount(root, *mount, memberships);
        quota = MIN(quota, here);
    }
    return quota == G_MAXUINT ? 0 : quota;
}
