/* They gather instead, unless a weight is infinite or a window is longer than its row. */
#include "driver.h"

void kernel(int channels, int n, int taps, const float *x, const float *w, float *full, float *same)
{
#pragma mdh schedule(pad(c); order(c, i, k); parallel(c, i); vectorize(i))
    for (int c = 0; c < channels; ++c)
        for (int i = 0; i < n; ++i)
            for (int k = 0; k < taps; ++k)
                full[c * (n + taps) + i + k] += w[c * taps + k] * x[i];
#pragma mdh schedule(pad(i); vectorize(i))
    for (int i = 1; i < n; ++i)
        for (int k = 0; k < 3; ++k)
            if (i - k + 1 >= 1 && i - k + 1 < n)
                same[i - k + 1] += x[i] * w[k];
}

static void run(const int *sizes)
{
    int channels = sizes[0], n = sizes[1], taps = sizes[2];
    ARRAY(float, x, n, 3, WHOLE);
    ARRAY(float, w, channels * taps + 3, 3, WHOLE);
    ARRAY(float, full, channels * (n + taps), 3, WHOLE);
    ARRAY(float, same, n, 3, WHOLE);
    if (sizes[3])
        w[0] = INFINITY;
    kernel(channels, n, taps, x, w, full, same);
    DIGEST(full);
    DIGEST(same);
}

static const int runs[][4] = {{1, 0, 2, 0}, {2, 5, 0, 0}, {1, 1, 1, 0}, {2, 2, 9, 0}, {3, 33, 3, 1}, {7, 401, 5, 0}};
MAIN(runs)
