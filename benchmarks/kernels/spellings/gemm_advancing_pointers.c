/* C += A B, with pointers that walk the arrays. */
void kernel(int m, int n, int p, const float *A, const float *B, float *C)
{
#pragma mdh ( , , +:sum )
    for (int i = 0; i < m; ++i, A += p)
        for (int j = 0; j < n; ++j) {
            const float *a = A, *b = B + j;
            float sum = 0;
            for (int k = 0; k < p; ++k) {
                sum += *a++ * *b;
                b += n;
            }
            *C++ += sum;
        }
}
