/* Solves L x = b by forward substitution. */
void kernel(int n, double L[n][n], double b[n], double x[n])
{
    int i, j;

#pragma mdh
    for (i = 0; i < n; i++) {
        x[i] = b[i];
        for (j = 0; j < i; j++)
            x[i] -= L[i][j] * x[j];
        x[i] = x[i] / L[i][i];
    }
}
