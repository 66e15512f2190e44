/* The pack transposes a computed operand, and the sum waits in memory between tiles of k, with no tiles at all for p = 0. */
#include "driver.h"

void kernel(int m, int n, int p, const float *A, const int8_t *B, double *C)
{
#pragma mdh ( , , +:sum ) schedule(order(j:96, k:40, i, j, k); parallel(i, j); vectorize(j); unroll(i:3, j:2); pack(B:k:40))
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j) {
            float sum = i;
            for (int k = 0; k < p; ++k)
                sum += A[i * p + k] * (B[j * p + k] + 1);
            C[i * n + j] = 2 * sum - C[i * n + j];
        }
}

static void run(const int *sizes)
{
    int m = sizes[0], n = sizes[1], p = sizes[2];
    ARRAY(float, A, m * p, 3, WHOLE);
    ARRAY(int8_t, B, n * p, 3, WHOLE);
    ARRAY(double, C, m * n, 3, WHOLE);
    kernel(m, n, p, A, B, C);
    DIGEST(C);
}

static const int runs[][3] = {{1, 1, 1}, {4, 5, 0}, {2, 8, 8}, {3, 9, 40}, {4, 17, 41}, {7, 96, 79}, {5, 99, 3}, {31, 205, 131}};
MAIN(runs)
