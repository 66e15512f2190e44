/* C += A B on flat arrays, where A, B or both may be stored transposed. */
#if TRANSPOSE_A
#define A_AT(i, k) A[(k) * m + (i)]
#else
#define A_AT(i, k) A[(i) * p + (k)]
#endif
#if TRANSPOSE_B
#define B_AT(k, j) B[(j) * p + (k)]
#else
#define B_AT(k, j) B[(k) * n + (j)]
#endif

void kernel(int m, int n, int p, const REAL *A, const REAL *B, REAL *C)
{
#pragma mdh ( , , +:C[i * n + j] )
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j)
            for (int k = 0; k < p; ++k)
                C[i * n + j] += A_AT(i, k) * B_AT(k, j);
}
