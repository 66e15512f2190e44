#include <assert.h>
#include <complex.h>
#include <stddef.h>
#include <stdio.h>

typedef struct {
    float x, y;
    short tags[2];
} Point;

int calls;

void scale(int m, int n, float factor, const float from[m][n], float to[m][n])
{
    ++calls;
#pragma mdh ( , )
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j)
            to[i][j] = factor * from[i][j];
}

int count(void) { return calls; }

static double at(const double *x, size_t i) { return x[2 * i]; }

double strided(size_t n, const double *x, const double *bias)
{
    assert(n < 1000);
    if (n == 77)
        return -1;
    if (n == 999)
        printf("%zu\n", n);
    double sum = 0;
    for (size_t i = 0; i < n; ++i)
        sum += at(x, i) + (bias ? bias[i] : 0);
    return sum;
}

void spmv(int m, const int *pos, const int *col, const double *val, const double *x, double *y)
{
    for (int i = 0; i < m; ++i)
        for (int k = pos[i]; k < pos[i + 1]; ++k)
            y[i] += val[k] * x[col[k]];
}

/* Neither needs all `n` elements. */
int find(int n, const int *x, int wanted)
{
    for (int i = 0; i < n; ++i)
        if (x[i] == wanted)
            return i;
    return -1;
}

void masked(int n, const _Bool *mask, int *y)
{
    for (int i = 0; i < n; ++i)
        if (mask[i])
            y[i] = 1;
}

/* A call that is not modelled changes what has an address. */
static void reread(int *n) { sscanf("0", "%d", n); }
void changed(int n, int *x)
{
    int single = n, several[1] = {n}, *place = &single;
    reread(place);
    sscanf("0", "%d", several);
    x[single] = x[several[0]];
}

Point mirrored(Point p, const Point *offset) { return (Point){p.y + offset->x, p.x, {p.tags[1], p.tags[0]}}; }
double complex turned(double complex z, long double by) { return z * I * by; }
int first_byte(const char *text, const void *any) { return text[0] + *(const unsigned char *)any; }
int at_least(const int x[static 2]) { return x[1]; }
int index(int x) { return x + 1; }
int variadic(int n, ...) { return n; }

int meet(volatile int *flags, int own)
{
    flags[own] = 1;
    for (long turn = 0; turn < 20000000000 && !flags[!own]; ++turn)
        ;
    return flags[!own];
}
