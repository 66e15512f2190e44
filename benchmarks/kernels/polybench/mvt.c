/* x += A u and y += A^T v. */
void kernel(int n, double A[n][n], double u[n], double v[n], double x[n], double y[n])
{
    int i, j;

#pragma mdh
    {
        for (i = 0; i < n; i++)
            for (j = 0; j < n; j++)
                x[i] = x[i] + A[i][j] * u[j];
        for (i = 0; i < n; i++)
            for (j = 0; j < n; j++)
                y[i] = y[i] + A[j][i] * v[j];
    }
}
