#include "runner/cell/booking.h"

#include <string.h>

cpu_set_t booking_cpus(const Booking *booking)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    size_t size = 0;
    cpu_set_t *mask = core_share_mask(booking->cores, &size);
    /* A machine with more CPUs than a mask holds runs its cells unconfined. */
    if (size <= sizeof cpus)
        memcpy(&cpus, mask, size);
    CPU_FREE(mask);
    return cpus;
}
