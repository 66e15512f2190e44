/* That a[at[j]] was read once says nothing about it after at[j] has changed. */
#include "driver.h"

void kernel(int n, int *at, const int *next, const float *a, float *out)
{
#pragma mdh () schedule(parallel(j); vectorize(j))
    for (int j = 0; j < n; ++j) {
        float v = a[at[j]];
        at[j] = next[j];
        if (at[j] >= 0)
            v += a[at[j]];
        for (int t = 0; t < 2; ++t) {
            if (at[j] >= 0)
                v += a[at[j]];
            at[j] = -2000000000;
        }
        out[j] = v;
    }
}

static void run(const int *sizes)
{
    int n = sizes[0];
    ARRAY(int, at, n, 3, WHOLE);
    ARRAY(int, next, n, 3, WHOLE);
    ARRAY(float, a, n, 3, WHOLE);
    ARRAY(float, out, n, 3, WHOLE);
    for (int j = 0; j < n; ++j)
        at[j] = j, next[j] = j % 2 ? -2000000000 : n - 1 - j;
    kernel(n, at, next, a, out);
    DIGEST(out);
}

static const int runs[][1] = {{1}, {7}, {200}};
MAIN(runs)
