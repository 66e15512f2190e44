/* With no lane active, neither an address nor a bound that the lanes share may be evaluated. */
#include "driver.h"

struct view {
    float *data;
    long pitch;
};

void kernel(int m, int n, float **rows, const int *length, const int *divisor, const int *wanted,
            const struct view *absent, float *y)
{
#pragma mdh ( , ) schedule(parallel(i); vectorize(j))
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j) {
            float v = wanted[j] && i + 1 < m ? rows[i + 1][j] : 0;
            if (wanted[j] && i + 1 < m && j < length[i + 1])
                v += length[i + 1] + j;
            if (wanted[j] && divisor[i])
                v += rows[i / divisor[i]][j];
            if (wanted[j] > 100)
                v += absent->data[i * absent->pitch + j];
            y[i * n + j] = v;
        }
}

static void run(const int *sizes)
{
    int m = sizes[0], n = sizes[1];
    ARRAY(float, x, m * n, 9, WHOLE);
    ARRAY(float, y, m * n, 9, WHOLE);
    ARRAY(int, length, m, 20, WHOLE);
    ARRAY(int, divisor, m, 9, WHOLE);
    ARRAY(int, wanted, n, 2, WHOLE);
    for (int i = 0; i < m; ++i)
        divisor[i] = i % 3;
    kernel(m, n, rows_of(x, m, n * sizeof *x), length, divisor, wanted, 0, y);
    DIGEST(y);
}

static const int runs[][2] = {{1, 1}, {4, 16}, {9, 45}};
MAIN(runs)
