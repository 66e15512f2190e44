/* A loop whose line says TAKEN runs as generated code under --mdh-auto, and no other does. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

#define EACH(i, n) for (int i = 0; i < (n); i++)
enum { N = 300 };
struct grid { int rows, columns; float *cells; };
static float A[N][N], B[N][N], C[N][N], y[N];
static volatile float port;

static float dot(int n, const float *a, const float *b)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[k] * b[k];
    return sum;
}

void scale(const struct grid *grid, float factor)
{
    if (factor) EACH(i, grid->rows) EACH(j, grid->columns) grid->cells[i * grid->columns + j] *= factor; /* TAKEN */
    else puts("zero");
}

static void unused(int n)
{
    EACH(i, n) EACH(j, n) C[i][j] += A[j][i];
}

static void show(void)
{
    unsigned hash = 0;
    for (int i = 0; i < N; i++)
        for (unsigned j = 0; j < sizeof C[i]; j++)
            hash = hash * 31 + ((unsigned char *)C[i])[j];
    printf("%x %a %d %d\n", hash, y[7], errno, __LINE__);
}

int main(void)
{
    int i, j = 0;
    float total = 0;
    errno = 77;
    for (i = 0; i < N; i++) /* TAKEN */
        for (j = 0; j < N; j++)
            A[i][j] = 1.0f / (i + 2 * j + 1), B[i][j] = (i - j) / 7.0f;
    for (int step = 0; step < 2; step++) {
        printf("%d %d\n", i, j);
        for (int row = 0; row < N; row++) /* TAKEN */
            y[row] += dot(N, A[row], B[row]);
    }
    EACH(i, N) EACH(j, N) C[i][j] = B[i][j];
    EACH(i, N) EACH(j, N) total += A[i][j];
    EACH(i, N) EACH(j, N) port = A[i][j] * total;
    EACH(i, 4) EACH(j, 4) EACH(k, 4) C[i][j] += A[i][k] * B[k][j];
    EACH(i, N) EACH(j, N) if (B[j][i] > 1e9f) y[i] += A[j][i];
    scale(&(struct grid){N, N, *C}, 1.1f);
    scale(&(struct grid){3, 3, *C}, 1.3f);
    scale(0, 0);
    show();
    EACH(i, N) EACH(j, N) A[i][j] = expf(B[i][j]);
#pragma GCC unroll 2
    for (int i = 0; i < N; i++)
        EACH(j, N) C[i][j] += B[j][i];
    show();
    return 0;
}
