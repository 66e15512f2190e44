/* A += p q^T + r s^T, then x += beta A^T y + shift, then w += alpha A x. */
void kernel(int n, double alpha, double beta, double p[n], double q[n], double r[n], double s[n], double y[n],
            double shift[n], double A[n][n], double x[n], double w[n])
{
    int i, j;

#pragma scop
    for (i = 0; i < n; i++)
        for (j = 0; j < n; j++)
            A[i][j] = A[i][j] + p[i] * q[j] + r[i] * s[j];
    for (i = 0; i < n; i++)
        for (j = 0; j < n; j++)
            x[i] = x[i] + beta * A[j][i] * y[j];
    for (i = 0; i < n; i++)
        x[i] = x[i] + shift[i];
    for (i = 0; i < n; i++)
        for (j = 0; j < n; j++)
            w[i] = w[i] + alpha * A[i][j] * x[j];
#pragma endscop
}
