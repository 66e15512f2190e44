/* y = alpha A x + beta B x, with A x left in t. */
void kernel(int n, double alpha, double beta, double A[n][n], double B[n][n], double x[n], double t[n], double y[n])
{
    int i, j;

#pragma mdh
    for (i = 0; i < n; i++) {
        t[i] = 0.0;
        y[i] = 0.0;
        for (j = 0; j < n; j++) {
            t[i] = A[i][j] * x[j] + t[i];
            y[i] = B[i][j] * x[j] + y[i];
        }
        y[i] = alpha * t[i] + beta * y[i];
    }
}
