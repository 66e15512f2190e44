/* C += A B, with a helper function for the dot product. */
static float dot(int length, const float *x, int x_step, const float *y, int y_step)
{
    float sum = 0;
    for (int k = 0; k < length; ++k)
        sum += x[k * x_step] * y[k * y_step];
    return sum;
}

void kernel(int m, int n, int p, const float *A, const float *B, float *C)
{
#pragma mdh
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j)
            C[i * n + j] += dot(p, A + i * p, 1, B + j, n);
}
