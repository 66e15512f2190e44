/* The two products of a step of biconjugate gradients, in one pass: left = A^T u and right = A v. */
void kernel(int m, int n, double A[m][n], double u[m], double v[n], double left[n], double right[m])
{
    int i, j;

#pragma scop
    for (i = 0; i < n; i++)
        left[i] = 0;
    for (i = 0; i < m; i++) {
        right[i] = 0.0;
        for (j = 0; j < n; j++) {
            left[j] = left[j] + u[i] * A[i][j];
            right[i] = right[i] + A[i][j] * v[j];
        }
    }
#pragma endscop
}
