/* ABCD = (A B) (C D), with both factors kept. */
void kernel(int m, int n, int p, int q, int r, double A[m][p], double B[p][n], double C[n][r], double D[r][q],
            double AB[m][n], double CD[n][q], double ABCD[m][q])
{
    int i, j, k;

#pragma scop
    for (i = 0; i < m; i++)
        for (j = 0; j < n; j++) {
            AB[i][j] = 0.0;
            for (k = 0; k < p; k++)
                AB[i][j] += A[i][k] * B[k][j];
        }
    for (i = 0; i < n; i++)
        for (j = 0; j < q; j++) {
            CD[i][j] = 0.0;
            for (k = 0; k < r; k++)
                CD[i][j] += C[i][k] * D[k][j];
        }
    for (i = 0; i < m; i++)
        for (j = 0; j < q; j++) {
            ABCD[i][j] = 0.0;
            for (k = 0; k < n; k++)
                ABCD[i][j] += AB[i][k] * CD[k][j];
        }
#pragma endscop
}
