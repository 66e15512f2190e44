/* C = alpha A B + beta C. */
void kernel(int m, int n, int p, double alpha, double beta, double A[m][p], double B[p][n], double C[m][n])
{
    int i, j, k;

#pragma scop
    for (i = 0; i < m; i++) {
        for (j = 0; j < n; j++)
            C[i][j] *= beta;
        for (k = 0; k < p; k++)
            for (j = 0; j < n; j++)
                C[i][j] += alpha * A[i][k] * B[k][j];
    }
#pragma endscop
}
