/* Heat flow by alternating directions: each step solves a tridiagonal system per column, then one per row. */
void kernel(int steps, int n, double u[n][n], double half[n][n], double ratio[n][n], double offset[n][n])
{
    int t, i, j;
    double dx, dt, rate_y, rate_x, side_y, centre_y, side_x, centre_x;

#pragma scop
    dx = 1.0 / (double)n;
    dt = 1.0 / (double)steps;
    rate_y = 2.0 * dt / (dx * dx);
    rate_x = dt / (dx * dx);
    side_y = -rate_y / 2.0;
    centre_y = 1.0 + rate_y;
    side_x = -rate_x / 2.0;
    centre_x = 1.0 + rate_x;

    for (t = 1; t <= steps; t++) {
        for (i = 1; i < n - 1; i++) {
            half[0][i] = 1.0;
            ratio[i][0] = 0.0;
            offset[i][0] = half[0][i];
            for (j = 1; j < n - 1; j++) {
                ratio[i][j] = -side_y / (side_y * ratio[i][j - 1] + centre_y);
                offset[i][j] = (-side_x * u[j][i - 1] + (1.0 + 2.0 * side_x) * u[j][i] - side_x * u[j][i + 1]
                                - side_y * offset[i][j - 1])
                             / (side_y * ratio[i][j - 1] + centre_y);
            }
            half[n - 1][i] = 1.0;
            for (j = n - 2; j >= 1; j--)
                half[j][i] = ratio[i][j] * half[j + 1][i] + offset[i][j];
        }
        for (i = 1; i < n - 1; i++) {
            u[i][0] = 1.0;
            ratio[i][0] = 0.0;
            offset[i][0] = u[i][0];
            for (j = 1; j < n - 1; j++) {
                ratio[i][j] = -side_x / (side_x * ratio[i][j - 1] + centre_x);
                offset[i][j] = (-side_y * half[i - 1][j] + (1.0 + 2.0 * side_y) * half[i][j] - side_y * half[i + 1][j]
                                - side_x * offset[i][j - 1])
                             / (side_x * ratio[i][j - 1] + centre_x);
            }
            u[i][n - 1] = 1.0;
            for (j = n - 2; j >= 1; j--)
                u[i][j] = ratio[i][j] * u[i][j + 1] + offset[i][j];
        }
    }
#pragma endscop
}
