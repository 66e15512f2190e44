/* B = alpha L^T B in place, where L is lower triangular with a unit diagonal. */
void kernel(int m, int n, double alpha, double L[m][m], double B[m][n])
{
    int i, j, k;

#pragma mdh
    for (i = 0; i < m; i++)
        for (j = 0; j < n; j++) {
            for (k = i + 1; k < m; k++)
                B[i][j] += L[k][i] * B[k][j];
            B[i][j] = alpha * B[i][j];
        }
}
