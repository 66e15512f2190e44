/* Matrix multiplication. Start here.
 *
 * The directive has one slot for each loop. The slots of i and j are empty: their iterations are independent.
 * The third says that k adds into C[i][j], so mdhcc may cut that sum into parts as well. */
#include "sample.h"

void gemm(int m, int n, int depth, float A[m][depth], float B[depth][n], float C[m][n])
{
#pragma mdh ( , , +:C[i][j] )
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j)
            for (int k = 0; k < depth; ++k)
                C[i][j] += A[i][k] * B[k][j];
}

enum { M = 1000, N = 900, K = 800 };
static float A[M][K], B[K][N], C[M][N];

int main(void)
{
    FILL(float, A, 10);
    FILL(float, B, 10);
    TIME(gemm(M, N, K, A, B, C));
    print_digest(C, sizeof C);
}
