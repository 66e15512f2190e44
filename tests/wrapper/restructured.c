/* Unmarked nests that gain only once they are restructured. Each runs at a size that gains, and at one that does not. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

enum { N = 301 };
static double first[N * N], second[N * N];

#if defined JACOBI
void kernel(int n, double u[n][n], double v[n][n])
{
    for (int t = 0; t < 21; t++) { /* TAKEN */
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                v[i][j] = 0.3 * (u[i][j - 1] + u[i][j + 1]) + 0.2 * (u[i - 1][j] + u[i + 1][j]);
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                u[i][j] = 0.3 * (v[i][j - 1] + v[i][j + 1]) + 0.2 * (v[i - 1][j] + v[i + 1][j]);
    }
}
#elif defined SEIDEL
void kernel(int n, double u[n][n], double f[n][n])
{
    for (int t = 0; t < 21; t++) /* TAKEN */
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                u[i][j] = (u[i][j - 1] + u[i][j + 1] + u[i - 1][j] + u[i + 1][j] + f[i][j]) / 4.1;
}
#elif defined CHOLESKY
void kernel(int n, double A[n][n], double unused[n][n])
{
    for (int i = 0; i < n; i++) { /* TAKEN */
        for (int j = 0; j < i; j++) {
            for (int k = 0; k < j; k++)
                A[i][j] -= A[i][k] * A[j][k];
            A[i][j] /= A[j][j];
        }
        for (int k = 0; k < i; k++)
            A[i][i] -= A[i][k] * A[i][k];
        A[i][i] = sqrt(A[i][i]);
    }
}
#elif defined ROOTS
void kernel(int n, double a[n][n], double b[n][n])
{
    for (int i = 0; i < n; i++) /* TAKEN */
        for (int j = 0; j < n; j++)
            b[i][j] = b[i][j] > 0 ? sqrt(b[i][j]) : b[i][j] < -9 && sqrt(b[i][j]) > 1 ? 0 : sqrt(a[i][j]);
}
#endif

/* A negative corner makes the last square root fail. */
static void run(int n, double corner)
{
    unsigned hash = 0;
    for (int i = 0; i < n * n; i++)
        first[i] = i % (n + 1) ? 1.0 / (1 + i % 97) : n, second[i] = (i % 13 - 6) / 7.0;
    first[n * n - 1] = corner, second[n * n - 1] = -1;
    errno = 77;
    kernel(n, (void *)first, (void *)second);
    int error = errno;
    for (unsigned i = 0; i < sizeof first; i++)
        hash = hash * 31 + ((unsigned char *)first)[i] * 7 + ((unsigned char *)second)[i];
    printf("%x %d\n", hash, error);
}

int main(void)
{
    run(N, N), run(N, -1), run(9, 9);
    return 0;
}
