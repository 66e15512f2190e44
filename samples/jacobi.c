/* Jacobi iteration for the heat in a plate.
 *
 * With no slots, mdhcc works out for itself that both loops are independent. That holds only if the two grids do not
 * overlap, which it tests at run time: if they do, the loops run as written. */
#include "sample.h"

void sweep(int n, double from[n][n], double to[n][n])
{
#pragma mdh
    for (int i = 1; i < n - 1; ++i)
        for (int j = 1; j < n - 1; ++j)
            to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

enum { N = 1000 };
static double plate[N][N], next[N][N];

static void relax(int steps)
{
    for (int step = 0; step < steps; step += 2) {
        sweep(N, plate, next);
        sweep(N, next, plate);
    }
}

int main(void)
{
    FILL(double, plate, 100);
    TIME(relax(6));
    print_digest(plate, sizeof plate);
}
