/* LU without pivoting, one row at a time: multiples of the finished rows are subtracted from it. */
void kernel(int n, double A[n][n])
{
#pragma mdh
    for (int i = 1; i < n; ++i)
        for (int k = 0; k < i; ++k) {
            A[i][k] /= A[k][k];
            for (int j = k + 1; j < n; ++j)
                A[i][j] -= A[i][k] * A[k][j];
        }
}
