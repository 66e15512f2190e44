/* D = alpha A B C + beta D, with alpha A B left in T. */
void kernel(int m, int n, int p, int q, double alpha, double beta, double A[m][p], double B[p][n], double C[n][q],
            double T[m][n], double D[m][q])
{
    int i, j, k;

#pragma scop
    for (i = 0; i < m; i++)
        for (j = 0; j < n; j++) {
            T[i][j] = 0.0;
            for (k = 0; k < p; k++)
                T[i][j] += alpha * A[i][k] * B[k][j];
        }
    for (i = 0; i < m; i++)
        for (j = 0; j < q; j++) {
            D[i][j] *= beta;
            for (k = 0; k < n; k++)
                D[i][j] += T[i][k] * C[k][j];
        }
#pragma endscop
}
