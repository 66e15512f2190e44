/* Five-point averaging: each step sweeps u into v, and v back into u. */
void kernel(int steps, int n, double u[n][n], double v[n][n])
{
    int t, i, j;

#pragma scop
    for (t = 0; t < steps; t++) {
        for (i = 1; i < n - 1; i++)
            for (j = 1; j < n - 1; j++)
                v[i][j] = 0.2 * (u[i][j] + u[i][j - 1] + u[i][j + 1] + u[i + 1][j] + u[i - 1][j]);
        for (i = 1; i < n - 1; i++)
            for (j = 1; j < n - 1; j++)
                u[i][j] = 0.2 * (v[i][j] + v[i][j - 1] + v[i][j + 1] + v[i + 1][j] + v[i - 1][j]);
    }
#pragma endscop
}
