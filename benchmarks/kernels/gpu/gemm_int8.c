/* C = A B^T, from 8-bit integers into 32. */
void kernel(int m, int n, int p, const signed char A[m][p], const signed char B[n][p], int C[m][n])
{
#pragma mdh ( , , +:sum )
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j) {
            int sum = 0;
            for (int k = 0; k < p; ++k)
                sum += A[i][k] * B[j][k];
            C[i][j] = sum;
        }
}
