/* The first argument names a scene. Those that start with `false` have a slot that is trusted, and wrong. */
#include <complex.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1 << 20, SIDE = 300 };
static float x[N], y[N];
static int key[N], counts[N + 1], grid[SIDE][SIDE];
int unseen(int);

/* The serial sum is far from the regrouped one. The pointer is dead afterwards, but a second turn needs it back. */
static float sum(const float *from, int n)
{
    float total = 0;
#pragma mdh
    for (int i = 0; i < n; ++i)
        total += *from++;
    return total;
}

static void update_in_place(int n)
{
#pragma mdh
    for (int i = 0; i < n; ++i)
        y[i] = y[i] * 0.3f + expf(x[i]), counts[key[i]] += 1;
}

/* Its rows lie between malloc's own records. */
static void rows(double complex **matrix, int n)
{
#pragma mdh
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            matrix[i][j] += x[i] * I + y[j];
}

/* Two threads take a column each, in turns. */
static void *columns(void *parity)
{
    for (int round = 0; round < 20; ++round)
#pragma mdh
        for (int i = 0; i < SIDE; ++i)
            for (int j = parity != 0; j < SIDE; j += 2)
                grid[i][j] += i + j;
    return 0;
}

static void false_for_integers(int n)
{
#pragma mdh ()
    for (int i = 0; i < n; ++i)
        counts[i + 1] = counts[key[i]] + 1;
}

static void false_for_floats(int n)
{
#pragma mdh ()
    for (int i = 0; i < n; ++i)
        y[i + 1] = y[key[i]] * 0.5f + x[i];
}

static void opaque(int n)
{
#pragma mdh ()
    for (int i = 0; i < n; ++i)
        counts[i] = unseen(i);
}

static void quotients(int n)
{
#pragma mdh
    for (int i = 0; i < n; ++i)
        y[i] = 1 / (x[i] + 3);
}

/* Only data say which elements are this thread's. */
static void *owned(void *parity)
{
    for (int round = 0; round < 5; ++round)
#pragma mdh
        for (int i = 0; i < N / 8; ++i)
            if (key[i] % 2 == (parity != 0))
                counts[i] += 1;
    return 0;
}

/* Rounding upwards would take the row past the last. */
static void binned(int n, float top, float **rows)
{
#pragma mdh
    for (int i = 0; i < n; ++i) {
        int bin = x[i] / top * 10;
        y[i] = *rows[bin];
    }
}

static void false_with_bins(int n)
{
#pragma mdh ()
    for (int i = 0; i < n; ++i)
        counts[i + 1] = counts[key[i]] + key[(int)(x[i] * 20)];
}

static int by_address(const void *first, const void *second)
{
    unsigned long a = (unsigned long)*(void *const *)first, b = (unsigned long)*(void *const *)second;
    return (a > b) - (a < b);
}

#define SCENE(name) if (!strcmp(arguments[1], name))

int main(int count, char **arguments)
{
    for (int at = 0; at < N; ++at)
        x[at] = 0.1f, key[at] = at;
    SCENE("sum") printf("%a\n", sum(x, N));
    SCENE("in_place") update_in_place(N), update_in_place(0), update_in_place(7);
    SCENE("rows") {
        double complex *matrix[SIDE];
        for (int i = 0; i < SIDE; ++i)
            matrix[i] = calloc(SIDE, sizeof **matrix);
        qsort(matrix, SIDE, sizeof *matrix, by_address); /* the guard gives up on so many rows in no order */
        rows(matrix, SIDE);
        for (int i = 0; i < SIDE; ++i)
            y[i] = cimag(matrix[i][i]), free(matrix[i]);
    }
    SCENE("threads") {
        pthread_t other;
        pthread_create(&other, 0, columns, &other), columns(0), pthread_join(other, 0);
    }
    SCENE("false_for_integers") false_for_integers(N - 1);
    SCENE("false_for_floats") false_for_floats(N - 1);
    SCENE("false_beside_a_huge_result") x[N - 2] = 1e30f, false_for_floats(N - 1);
    SCENE("false_with_bins") false_with_bins(N - 1);
    SCENE("owned") {
        pthread_t other;
        pthread_create(&other, 0, owned, &other), owned(0), pthread_join(other, 0);
    }
    SCENE("binned") x[5] = nextafterf(3, 0), binned(N, 3, (float *[11]){x, x, x, x, x, x, x, x, x, x});
    SCENE("opaque") opaque(9), opaque(9);
    SCENE("rounding") {
        quotients(N), fesetround(FE_UPWARD), quotients(N);
        y[0] = y[N - 1], fesetround(FE_TONEAREST);
    }
    printf("%a %a %d %d %d %d\n", y[0], y[SIDE - 1], counts[5], grid[7][7], grid[7][8], errno);
}
