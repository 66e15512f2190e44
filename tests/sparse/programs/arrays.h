/* Matrices that exist twice: dense for the host compiler's build, and as CSR for mdhcc's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int rows, columns, *pos, *crd;
    double *val, *dense;
} Matrix;

/* Only mdhcc's build is traced. */
static int is_sparse(void) { return getenv("MDH_TRACE") != 0; }

static int draw(int limit)
{
    static unsigned state = 1;
    state = state * 1664525 + 1013904223;
    return (int)(state >> 12) % limit;
}

static double *numbers(long count)
{
    double *all = malloc(count * sizeof *all + 1);
    for (long at = 0; at < count; ++at)
        all[at] = draw(7) - 3;
    return all;
}

/* Every seventh row is empty. Where it is not needed, the dense form is null. */
static Matrix matrix(int rows, int columns, int percent)
{
    size_t size = (size_t)rows * columns + 1;
    Matrix a = {rows, columns, calloc(rows + 1, 4), malloc(4 * size), malloc(8 * size), calloc(size, 8)};
    for (int i = 0, count = 0; i < rows; a.pos[++i] = count)
        for (int j = 0; j < columns && i % 7 != 3; ++j)
            if (draw(100) < percent)
                a.crd[count] = j, a.val[count++] = a.dense[i * columns + j] = draw(2) ? 1 + draw(3) : -1;
    if (is_sparse())
        free(a.dense), a.dense = 0;
    return a;
}

static Matrix result(int rows, int columns)
{
    return (Matrix){rows, columns, 0, 0, 0, is_sparse() ? 0 : calloc((size_t)rows * columns + 1, 8)};
}

static void show(const char *name, const double *values, long count)
{
    unsigned long hash = 0;
    for (long at = 0; at < count; ++at)
        hash = hash * 1000003 + (unsigned long)(long)values[at];
    printf("%s %lx\n", name, hash);
}

static void show_matrix(const char *name, Matrix a)
{
    double *dense = a.dense ? a.dense : calloc((size_t)a.rows * a.columns + 1, 8);
    for (int i = 0; i < a.rows && !a.dense; ++i)
        for (int k = a.pos[i]; k < a.pos[i + 1]; ++k) {
            if (k > a.pos[i] && a.crd[k] <= a.crd[k - 1])
                printf("row %d is out of order\n", i);
            dense[i * a.columns + a.crd[k]] = a.val[k];
        }
    show(name, dense, (long)a.rows * a.columns);
}

#define NOTATION(A, a) double (*A)[a.columns + !a.columns] = (void *)a.dense
#define CSR(a) csr(a.pos, a.crd, a.val)
