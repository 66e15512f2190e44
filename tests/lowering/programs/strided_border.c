/* A bordered copy reads only what the loops read: with a step beyond the window, the array may end at a gap. */
#include "driver.h"

#define KERNEL(name, STEP, TAPS) \
    void name(int outs, int h, int w, const short *image, const short *filter, int *out) \
    { \
        _Pragma("mdh") for (int k = 0; k < outs; ++k) \
            for (int p = 0; p < h; ++p) \
                for (int q = 0; q < (w + STEP - 1) / STEP; ++q) \
                    for (int s = 0; s < TAPS; ++s) \
                        if (STEP * q + s >= 1 && STEP * q + s - 1 < w) \
                            out[(k * h + p) * w + q] += image[p * w + STEP * q + s - 1] * filter[k * TAPS + s]; \
    }
KERNEL(overlapping, 2, 3)
KERNEL(with_gaps, 3, 2)

static void run(const int *sizes)
{
    int outs = sizes[0], h = sizes[1], w = sizes[2];
    ARRAY(short, image, h * w, 30, WHOLE);
    ARRAY(short, cut, h * w - (w - 1) % 3, 30, WHOLE);
    ARRAY(short, filter, outs * 3, 30, WHOLE);
    ARRAY(int, out, outs * h * w, 30, WHOLE);
    overlapping(outs, h, w, image, filter, out);
    DIGEST(out);
    with_gaps(outs, h, w, cut, filter, out);
    DIGEST(out);
}

static const int runs[][3] = {{1, 1, 1}, {2, 1, 2}, {3, 2, 6}, {17, 3, 35}, {40, 50, 201}};
MAIN(runs)
