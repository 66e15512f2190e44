/* Doolittle's method without pivoting: step k finds row k of U, then column k of L, by dot products. */
void kernel(int n, double A[n][n])
{
#pragma mdh
    for (int k = 0; k < n; ++k) {
        for (int j = k; j < n; ++j) {
            double sum = 0;
            for (int p = 0; p < k; ++p)
                sum += A[k][p] * A[p][j];
            A[k][j] -= sum;
        }
        for (int i = k + 1; i < n; ++i) {
            double sum = 0;
            for (int p = 0; p < k; ++p)
                sum += A[i][p] * A[p][k];
            A[i][k] = (A[i][k] - sum) / A[k][k];
        }
    }
}
