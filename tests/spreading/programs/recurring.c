/* Only the first region gains from two ranks. The next two would send their results home after every step, and the last
 * would need a new plan for each. */
#include <stdio.h>

enum { N = 1000, STEPS = 400 };
static unsigned A[N][N];

int main(void)
{
    unsigned sum = 0;
    for (int i = 0; i < N * N; ++i)
        A[i / N][i % N] = i;
#pragma mdh
    for (int t = 0; t < STEPS; ++t)
        for (int i = 0; i < N; ++i)
            for (int j = 0; j < N; ++j)
                A[i][j] = A[i][j] * 3 + t;
#pragma mdh
    for (int t = 0; t < STEPS; ++t)
        for (int i = 0; i < N; ++i)
            for (int j = 0; j < N; ++j)
                if (A[i][j] & 1)
                    A[i][j] = A[i][j] * 3 + t;
#pragma mdh
    for (int t = 0; t < STEPS; ++t)
        for (int i = 0; i < N; ++i)
            for (int j = 0; j < N; j += 2)
                A[i][j] = A[i][j] * 3 + t;
#pragma mdh
    for (int k = 0; k < N; ++k)
        for (int i = k + 1; i < N; ++i)
            for (int j = k + 1; j < N; ++j)
                A[i][j] -= A[i][k] * A[k][j];
    for (int i = 0; i < N * N; ++i)
        sum = sum * 31 + A[i / N][i % N];
    printf("%u\n", sum);
}
