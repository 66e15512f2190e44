/* The lanes' sums last through a block's rows, and short rows of narrow data get short registers. */
#include "driver.h"

void kernel(int n, int h, int w, const uint8_t *a, const uint8_t *b, const int16_t *c, const float *f, int32_t *sums,
            float *totals)
{
#pragma mdh schedule(order(i, y, x); parallel(i); vectorize(x); unroll(y:4))
    for (int i = 0; i < n; ++i) {
        int32_t distance = 0, mass = 0;
        for (int y = 0; y < h; ++y)
            for (int x = 0; x < 16; ++x)
                distance += abs(a[(i + y) * 16 + x] - b[y * 16 + x]), mass += b[y * 16 + x];
        sums[i] = distance - mass;
    }
#pragma mdh schedule(order(i, y, x); parallel(i); vectorize(x))
    for (int i = 0; i < n; ++i)
        for (int y = 0; y < h; ++y)
            for (int x = 0; x < 9; ++x)
                sums[i] += c[(i + y) * 9 + x] * c[y * 9 + x];
#pragma mdh schedule(order(i, y:3, y, x); parallel(i); vectorize(x); unroll(i:2))
    for (int i = 0; i < n; ++i)
        for (int y = 0; y < h; ++y)
            for (int x = 0; x < w; ++x)
                totals[i] += f[(i + y) * w + x];
}

static void run(const int *sizes)
{
    int n = sizes[0], h = sizes[1], w = sizes[2];
    ARRAY(uint8_t, a, (n + h) * 16, 255, NATURAL);
    ARRAY(uint8_t, b, h * 16, 255, NATURAL);
    ARRAY(int16_t, c, (n + h) * 9, 1000, WHOLE);
    ARRAY(float, f, (n + h) * w, 3, WHOLE);
    ARRAY(int32_t, sums, n, 3, WHOLE);
    ARRAY(float, totals, n, 3, WHOLE);
    kernel(n, h, w, a, b, c, f, sums, totals);
    DIGEST(sums);
    DIGEST(totals);
}

static const int runs[][3] = {{1, 1, 1}, {2, 0, 5}, {3, 4, 0}, {5, 7, 16}, {40, 16, 37}};
MAIN(runs)
