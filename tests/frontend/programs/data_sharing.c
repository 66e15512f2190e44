/* The data-sharing clauses of a superseded OpenMP construct still hold. */
/* flags: -fopenmp */
#include "data.h"

static int out[N][N];

int main(void)
{
    fill();
    int i = -1, j = -2, t = -3, kept = 4, last = -5, sum = 6, row[N] = {7};
#pragma omp parallel for private(j, t, row) firstprivate(kept), lastprivate(last) reduction(+:sum)
#pragma mdh
    for (i = 0; i < N; i++) {
        for (j = 0; j < N; j++)
            row[j] = t = in[i * N + j] + kept;
        last = row[i];
        sum += last;
    }
    printf("%d %d %d %d %d %d %d\n", i, j, t, kept, last, sum, row[0]);
#pragma mdh ( , )
#pragma omp parallel for collapse(2) schedule(dynamic, 2)
    for (i = 0; i < N; i++)
        for (j = 0; j < N; j++)
            out[i][j] = i - j;
    printf("%d %d\n", i, j);
#pragma mdh
    for (i = 0; i < N; i++) {
#pragma omp simd private(t)
        for (j = 0; j < N; j++)
            t = in[j], out[i][j] += t;
    }
    printf("%d %d %d\n", i, j, t);
    SHOW(out);
    return 0;
}
