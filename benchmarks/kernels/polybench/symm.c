/* C = alpha A B + beta C, where only the lower triangle of the symmetric A is read. */
void kernel(int m, int n, double alpha, double beta, double A[m][m], double B[m][n], double C[m][n])
{
    int i, j, k;
    double below;

#pragma scop
    for (i = 0; i < m; i++)
        for (j = 0; j < n; j++) {
            below = 0;
            for (k = 0; k < i; k++) {
                C[k][j] += alpha * B[i][j] * A[i][k];
                below += B[k][j] * A[i][k];
            }
            C[i][j] = beta * C[i][j] + alpha * B[i][j] * A[i][i] + alpha * below;
        }
#pragma endscop
}
