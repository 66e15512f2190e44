/* C += A B, in the order that suits a cache, with the element of A held in a variable. */
void kernel(int m, int n, int p, const float *A, const float *B, float *C)
{
#pragma mdh ( , +:C[i * n + j], )
    for (int i = 0; i < m; ++i)
        for (int k = 0; k < p; ++k) {
            float a = A[i * p + k];
            for (int j = 0; j < n; ++j)
                C[i * n + j] += a * B[k * n + j];
        }
}
