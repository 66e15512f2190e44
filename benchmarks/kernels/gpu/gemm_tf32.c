/* C += A B, where the products may have a tensor core's lower precision. */
void kernel(int m, int n, int p, const float A[m][p], const float B[p][n], float C[m][n])
{
#pragma mdh ( , , +:C[i][j] ) tf32
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j)
            for (int k = 0; k < p; ++k)
                C[i][j] += A[i][k] * B[k][j];
}
