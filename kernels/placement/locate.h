#pragma once

#include "placement/place.h"

/* Fills in this process's sockets and cores, and what hwloc knows of place->device. */
void place_locate(Place *place, Problem *problem);
