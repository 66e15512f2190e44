/* A skipped term is not a zero times a weight when that weight is infinite, or lies past the filter's end. */
#include "driver.h"

void kernel(int outs, int w, int taps, const float *signal, const float *filter, float *out)
{
#pragma mdh ( , , +:sum )
    for (int k = 0; k < outs; ++k)
        for (int x = 0; x < w; ++x) {
            float sum = 0;
            for (int s = 0; s < taps; ++s)
                if (x + s - 1 >= 0 && x + s - 1 < w)
                    sum += signal[x + s - 1] * filter[k * taps + s];
            out[k * w + x] = sum;
        }
}

static void run(const int *sizes)
{
    int outs = sizes[0], w = sizes[1], taps = sizes[2], reached = taps < w + 1 ? taps : w + 1;
    ARRAY(float, signal, w, 3, WHOLE);
    ARRAY(float, filter, (outs - 1) * taps + reached, 3, WHOLE);
    ARRAY(float, out, outs * w, 3, WHOLE);
    if (sizes[3])
        filter[0] = INFINITY;
    kernel(outs, w, taps, signal, filter, out);
    DIGEST(out);
}

static const int runs[][4] = {{1, 1, 3, 0}, {1, 2, 9, 0}, {7, 33, 3, 0}, {7, 33, 3, 1}, {50, 4001, 5, 0}, {50, 401, 5, 1}};
MAIN(runs)
