/* That a[where[j]] was read once says nothing about it after where[j] has changed. */
#include "driver.h"

void kernel(int n, int *where, const int *next, const float *a, float *out)
{
#pragma mdh () schedule(parallel(j); vectorize(j))
    for (int j = 0; j < n; ++j) {
        float v = a[where[j]];
        where[j] = next[j];
        if (where[j] >= 0)
            v += a[where[j]];
        for (int t = 0; t < 2; ++t) {
            if (where[j] >= 0)
                v += a[where[j]];
            where[j] = -2000000000;
        }
        out[j] = v;
    }
}

static void run(const int *sizes)
{
    int n = sizes[0];
    ARRAY(int, where, n, 3, WHOLE);
    ARRAY(int, next, n, 3, WHOLE);
    ARRAY(float, a, n, 3, WHOLE);
    ARRAY(float, out, n, 3, WHOLE);
    for (int j = 0; j < n; ++j)
        where[j] = j, next[j] = j % 2 ? -2000000000 : n - 1 - j;
    kernel(n, where, next, a, out);
    DIGEST(out);
}

static const int runs[][1] = {{1}, {7}, {200}};
MAIN(runs)
