#include "reports/page/scale.h"

#include <math.h>

enum { WIDE_RATIO = 30, WANTED_STEPS = 5 };
/* Beyond these the arithmetic would overflow. */
static const double largest = 1e100, smallest = 1e-100;

static Scale decades(double least, double most)
{
    double first = floor(log10(least)), last = ceil(log10(most));
    double step = ceil((last - first) / WANTED_STEPS);
    Scale scale = { true, pow(10, first), pow(10, last) };
    for (; first + scale.tick_count * step <= last; scale.tick_count++)
        scale.ticks[scale.tick_count] = pow(10, first + scale.tick_count * step);
    return scale;
}

static double round_step(double range)
{
    double power = pow(10, floor(log10(range / WANTED_STEPS)));
    double factor = range / WANTED_STEPS / power;
    return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

Scale scale_around(double least, double most)
{
    least = CLAMP(least, -largest, largest);
    most = CLAMP(most, -largest, largest);
    if (least > smallest && most / least > WIDE_RATIO)
        return decades(least, most);
    least = MIN(least, 0);
    most = most - least > smallest ? MAX(most, 0) : 1;
    double step = round_step(most - least);
    double first = floor(least / step), last = ceil(most / step);
    Scale scale = { false, first * step, last * step };
    for (; first + scale.tick_count <= last; scale.tick_count++)
        scale.ticks[scale.tick_count] = (first + scale.tick_count) * step;
    return scale;
}

double scale_share(const Scale *scale, double value)
{
    if (scale->high <= scale->low)
        return 0.5;
    value = CLAMP(value, scale->low, scale->high);
    return scale->logarithmic ? log(value / scale->low) / log(scale->high / scale->low)
                              : (value - scale->low) / (scale->high - scale->low);
}
