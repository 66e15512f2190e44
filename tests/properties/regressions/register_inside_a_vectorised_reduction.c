/* The triangular loop lets the element stay in a register only inside the loop whose lanes reduce into it. */
#include "driver.h"

void kernel(int n, int m, const int32_t in[n][m][n], int32_t out[n])
{
#pragma mdh ( , +:out[i], +:out[i], +:out[i] ) schedule(vectorize(k))
    for (int i = 0; i < n; ++i)
        for (int k = 0; k < m; ++k)
            for (int l = 0; l < m; ++l)
                for (int p = i; p < n; ++p)
                    out[i] += in[i][k][p] * l;
}

static void run(const int *sizes)
{
    int n = sizes[0], m = sizes[1];
    ARRAY(int32_t, in, n * m * n, 3, WHOLE);
    ARRAY(int32_t, out, n, 3, WHOLE);
    kernel(n, m, (void *)in, out);
    DIGEST(out);
}

static const int runs[][2] = {{1, 1}, {3, 5}, {9, 37}};
MAIN(runs)
