/* Explicit steps of the heat equation in a cube: each sweeps u into v, and v back into u. */
void kernel(int steps, int n, double u[n][n][n], double v[n][n][n])
{
    int t, i, j, k;

#pragma scop
    for (t = 1; t <= steps; t++) {
        for (i = 1; i < n - 1; i++)
            for (j = 1; j < n - 1; j++)
                for (k = 1; k < n - 1; k++)
                    v[i][j][k] = 0.125 * (u[i + 1][j][k] - 2.0 * u[i][j][k] + u[i - 1][j][k])
                               + 0.125 * (u[i][j + 1][k] - 2.0 * u[i][j][k] + u[i][j - 1][k])
                               + 0.125 * (u[i][j][k + 1] - 2.0 * u[i][j][k] + u[i][j][k - 1]) + u[i][j][k];
        for (i = 1; i < n - 1; i++)
            for (j = 1; j < n - 1; j++)
                for (k = 1; k < n - 1; k++)
                    u[i][j][k] = 0.125 * (v[i + 1][j][k] - 2.0 * v[i][j][k] + v[i - 1][j][k])
                               + 0.125 * (v[i][j + 1][k] - 2.0 * v[i][j][k] + v[i][j - 1][k])
                               + 0.125 * (v[i][j][k + 1] - 2.0 * v[i][j][k] + v[i][j][k - 1]) + v[i][j][k];
    }
#pragma endscop
}
