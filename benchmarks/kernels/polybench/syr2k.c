/* The lower triangle of C = alpha (A B^T + B A^T) + beta C. */
void kernel(int n, int p, double alpha, double beta, double A[n][p], double B[n][p], double C[n][n])
{
    int i, j, k;

#pragma scop
    for (i = 0; i < n; i++) {
        for (j = 0; j <= i; j++)
            C[i][j] *= beta;
        for (k = 0; k < p; k++)
            for (j = 0; j <= i; j++)
                C[i][j] += A[j][k] * alpha * B[i][k] + B[j][k] * alpha * A[i][k];
    }
#pragma endscop
}
