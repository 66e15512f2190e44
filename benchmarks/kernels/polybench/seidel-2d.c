/* Nine-point averaging in place. All three loops carry a dependence. */
void kernel(int steps, int n, double u[n][n])
{
    int t, i, j;

#pragma scop
    for (t = 0; t <= steps - 1; t++)
        for (i = 1; i <= n - 2; i++)
            for (j = 1; j <= n - 2; j++)
                u[i][j] = (u[i - 1][j - 1] + u[i - 1][j] + u[i - 1][j + 1]
                           + u[i][j - 1] + u[i][j] + u[i][j + 1]
                           + u[i + 1][j - 1] + u[i + 1][j] + u[i + 1][j + 1]) / 9.0;
#pragma endscop
}
