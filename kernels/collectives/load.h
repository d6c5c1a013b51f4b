/* Busy threads beside a rank. They change the timing, on which some hangs depend. */
#pragma once

typedef struct Load Load;

Load *load_start(int thread_count);

/* Frees the load, and returns the processor seconds that its threads used. */
double load_stop(Load *load);
