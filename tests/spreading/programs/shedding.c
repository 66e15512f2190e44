/* Nests with a statement that keeps them in order, and loads that lie far apart. */
#include <stdio.h>

enum { M = 150, N = 131 };
static float A[M][N], B[M][N];
static int table[M][N], seeds[M], columns[N];

static float total_of_rows(int m, int n)
{
    float total = 0;
#pragma mdh exact
    for (int i = 0; i < m; ++i) {
        float sum = 0;
        for (int j = 0; j < n; ++j)
            sum += A[i][j];
        total += sum;
    }
    return total;
}

static float total_of_a_column(int m, int n)
{
    float total = 0;
#pragma mdh exact schedule(spread(i))
    for (int i = 0; i < m; ++i) {
        for (int j = 0; j < n; ++j)
            B[i][j] = 3 * A[i][j];
        total += B[i][1];
    }
    return total;
}

/* Only the inner nest can part with the total, and the loop around it is then a reduction no more. */
static float total_of_powers(int m, int n)
{
    float total = 0;
#pragma mdh exact
    for (int t = 0; t < 3; ++t)
        for (int i = 0; i < m; ++i) {
            for (int j = 0; j < n; ++j)
                B[i][j] *= B[i][j] < t ? 1.5f : 0.5f;
            total += B[i][2];
        }
    return total;
}

static void stir(int m, int n)
{
#pragma mdh
    for (int t = 0; t < 3; ++t)
        for (int i = 1; i < m; ++i) {
            seeds[i] = (3 * seeds[i - 1] + i + t) % 1001;
            for (int j = 0; j < n; ++j)
                table[i][j] += seeds[i] + j;
        }
}

static void fold(int m, int n)
{
#pragma mdh
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j)
            columns[j] += table[i][j] + table[m - 1 - i][j] + table[(i + 70) % m][n - 1 - j];
}

int main(void)
{
    for (int i = 0; i < M * N; ++i)
        A[i / N][i % N] = i % 19 * 0.37f;
    printf("%a\n", total_of_rows(M, N));
    printf("%a\n", total_of_a_column(M, N));
    printf("%a\n", total_of_powers(M, N));
    stir(M, N), fold(M, N);
    for (int j = 0; j < N; ++j)
        printf("%d\n", columns[j]);
}
