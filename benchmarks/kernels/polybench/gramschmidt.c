/* A = Q R by modified Gram-Schmidt, which consumes A. */
#include <math.h>

void kernel(int m, int n, double A[m][n], double Q[m][n], double R[n][n])
{
    int i, j, k;
    double square;

#pragma scop
    for (k = 0; k < n; k++) {
        square = 0.0;
        for (i = 0; i < m; i++)
            square += A[i][k] * A[i][k];
        R[k][k] = sqrt(square);
        for (i = 0; i < m; i++)
            Q[i][k] = A[i][k] / R[k][k];
        for (j = k + 1; j < n; j++) {
            R[k][j] = 0.0;
            for (i = 0; i < m; i++)
                R[k][j] += Q[i][k] * A[i][j];
            for (i = 0; i < m; i++)
                A[i][j] = A[i][j] - Q[i][k] * R[k][j];
        }
    }
#pragma endscop
}
