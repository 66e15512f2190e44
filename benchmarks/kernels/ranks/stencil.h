/* The file that includes this defines NEXT. */
#include "timing.h"

void relax(int steps, int n, double (*u)[n], double (*v)[n])
{
#pragma mdh
    for (int t = 0; t < steps; ++t) {
        for (int i = 1; i < n - 1; ++i)
            for (int j = 1; j < n - 1; ++j)
                v[i][j] = NEXT;
        double (*old)[n] = u;
        u = v;
        v = old;
    }
}

int main(int count, char **arguments)
{
    int calls = atoi(arguments[1]), n = atoi(arguments[2]), steps = atoi(arguments[3]);
    double *u = whole_numbers(n * n), *v = whole_numbers(n * n);
    TIME(calls, relax(steps, n, (void *)u, (void *)v), u, n * n);
}
