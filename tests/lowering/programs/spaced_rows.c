/* The copies of i take rows that lie far apart: with sums that wait between tiles, sums in place, and known lengths. */
#include "driver.h"

void kernel(int m, int n, const float *A, const float *x, float *y, float *z)
{
#pragma mdh schedule(order(i, j:40, j); parallel(i); vectorize(j); unroll(i:3))
    for (int i = 0; i < m; ++i) {
        float sum = i;
        for (int j = 0; j < n; ++j)
            sum += A[i * n + j] * x[j];
        y[i] = 2 * sum - y[i];
    }
#pragma mdh schedule(order(j:24, i:10, i, j); parallel(i); vectorize(j); unroll(i:4))
    for (int i = 1; i < m; ++i)
        for (int j = 0; j < n; ++j)
            y[i] += A[i * n + j] * x[j];
#pragma mdh schedule(order(i, j); parallel(i); vectorize(j); unroll(i:4))
    for (int i = 0; i < 12; ++i)
        for (int j = 0; j < n; ++j)
            z[i] += (i + 1) * x[j];
}

static void run(const int *sizes)
{
    int m = sizes[0], n = sizes[1];
    ARRAY(float, A, m * n, 3, WHOLE);
    ARRAY(float, x, n, 3, WHOLE);
    ARRAY(float, y, m, 3, WHOLE);
    ARRAY(float, z, 12, 3, WHOLE);
    kernel(m, n, A, x, y, z);
    DIGEST(y);
    DIGEST(z);
}

static const int runs[][2] = {{1, 1}, {2, 0}, {3, 17}, {4, 41}, {5, 3}, {9, 96}, {14, 79}, {103, 131}};
MAIN(runs)
