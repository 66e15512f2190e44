/* C = A B in half precision, summed in float. */
void kernel(int m, int n, int p, const _Float16 A[m][p], const _Float16 B[p][n], _Float16 C[m][n])
{
#pragma mdh ( , , +:sum )
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j) {
            float sum = 0;
            for (int k = 0; k < p; ++k)
                sum += (float)A[i][k] * (float)B[k][j];
            C[i][j] = (_Float16)sum;
        }
}
