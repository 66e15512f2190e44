/* Right-looking Cholesky: each step finishes a column of L, then updates the rest of the lower triangle. */
#include <math.h>

void kernel(int n, double A[n][n])
{
#pragma mdh
    for (int k = 0; k < n; ++k) {
        A[k][k] = sqrt(A[k][k]);
        for (int i = k + 1; i < n; ++i)
            A[i][k] /= A[k][k];
        for (int i = k + 1; i < n; ++i)
            for (int j = k + 1; j <= i; ++j)
                A[i][j] -= A[i][k] * A[j][k];
    }
}
