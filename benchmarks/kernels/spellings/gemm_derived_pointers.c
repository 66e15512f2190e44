/* C += A B, through a pointer to each row. */
void kernel(int m, int n, int p, const float *A, const float *B, float *C)
{
#pragma mdh ( , , +:sum )
    for (int i = 0; i < m; ++i) {
        const float *a = A + i * p;
        float *c = &C[i * n];
        for (int j = 0; j < n; ++j) {
            const float *column = B + j;
            float sum = c[j];
            for (int k = 0; k < p; ++k)
                sum += a[k] * column[k * n];
            c[j] = sum;
        }
    }
}
