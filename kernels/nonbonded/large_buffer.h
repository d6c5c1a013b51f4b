/* Finds the size at which a driver's buffers stop working. */
#pragma once

#include "common/job.h"
#include "device/device.h"

/* Collective. Doubles the size up to `most_mib`, or to what the driver advertises if that is less:
 * in that case the result is a skip, which names the limit. */
void large_buffer_check(Job *job, Device *device, int most_mib);
