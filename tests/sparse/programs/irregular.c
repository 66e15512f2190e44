/* Loops over compressed rows as people write them, with rows of very different lengths. */
#include "arrays.h"

static void spmv(size_t m, const size_t *pos, const int *col, const double *val, const double *x, double *y)
{
#pragma mdh
    for (size_t i = 0; i < m; ++i) {
        double sum = 0;
        for (size_t k = pos[i]; k < pos[i + 1]; ++k)
            sum += val[k] * x[col[k]];
        y[i] = sum;
    }
}

static double spmv_and_dot(int from, int to, const int *pos, const int *col, const double *val, const double *x)
{
    double total = 0;
#pragma mdh (+:total, +:sum)
    for (int i = from; i < to; ++i) {
        double sum = 0;
        for (int k = pos[i]; k < pos[i + 1]; ++k)
            sum += val[k] * x[col[k]];
        total += sum * x[i];
    }
    return total;
}

static void transposed(int m, const int *pos, const int *col, const double *val, const double *x, double *y)
{
#pragma mdh
    for (int i = 0; i < m; ++i)
        for (int k = pos[i]; k < pos[i + 1]; ++k)
            y[col[k]] += val[k] * x[i];
}

static void row_starts(int m, const int *pos, const int *col, const double *val, double *y)
{
#pragma mdh
    for (int i = 0; i < m; ++i)
        for (int k = pos[i]; k < pos[i + 1]; ++k) {
            if (val[k] == 3)
                break;
            y[col[k]] += val[k];
        }
}

static void spmm(int m, int p, const int *pos, const int *col, const double *val, const double *B, double *C)
{
#pragma mdh
    for (int i = 0; i < m; ++i)
        for (int k = pos[i]; k < pos[i + 1]; ++k)
            for (int j = 0; j < p; ++j)
                C[i * p + j] += val[k] * B[col[k] * p + j];
}

/* Few costly updates of a vast array, which threads make atomically. */
static void deposit(int n, const int *cell, const double *x, double *sums, unsigned char *marks)
{
#pragma mdh (+:sums[cell[i]]; |:marks[cell[i]])
    for (int i = 0; i < n; ++i) {
        long hash = (long)x[i] + i;
        for (int round = 0; round < 40; ++round)
            hash = (hash * 31 + round) % 1009;
        sums[cell[i]] += (double)hash;
        marks[cell[i]] |= (unsigned char)(1 << (hash & 7));
    }
}

int main(void)
{
    enum { M = 3000, P = 13, MOST = 200000, CELLS = 1 << 21 };
    static int pos[M + 1], col[MOST];
    static size_t wide[M + 1];
    double *val = numbers(MOST), *x = numbers(M * P), *y = numbers(M * P), *sums = calloc(CELLS, 8), marked = 0;
    unsigned char *marks = calloc(CELLS, 1);
    for (int k = 0; k < MOST; ++k)
        col[k] = draw(M);
    for (int shape = 0; shape < 4; ++shape) {
        int m = shape == 3 ? 2 : M;
        for (int i = 0; i < M; ++i) /* a power law; one huge row; rows that run backwards; two rows */
            wide[i + 1] = pos[i + 1] = shape == 0   ? pos[i] + 20000 / (i + 1)
                                       : shape == 1 ? (i < M / 2 ? 0 : MOST)
                                       : shape == 2 ? (i * 61 + draw(200)) % MOST
                                                    : (i ? MOST : MOST / 3);
        spmv(m, wide, col, val, x, y), show("spmv", y, M);
        printf("dot %.0f\n", spmv_and_dot(shape, m, pos, col, val, x));
        transposed(m, pos, col, val, x, y), show("transposed", y, M);
        row_starts(m, pos, col, val, y), show("starts", y, M);
        spmm(m, P, pos, col, val, x, y), show("spmm", y, M * P);
        for (int i = 0; i < M; ++i)
            y[i] = x[i] > 2;
        transposed(40, pos + M / 2 + 1, col, val, y, y), show("in place", y, M);
    }
    for (int k = 0; k < MOST; ++k)
        col[k] = draw(50) * (CELLS / 50);
    deposit(20000, col, val, sums, marks), show("sums", sums, CELLS);
    for (int at = 0; at < CELLS; ++at)
        marked += marks[at];
    printf("marks %.0f\n", marked);
    return 0;
}
