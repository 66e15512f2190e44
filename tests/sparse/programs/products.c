/* The kernels that also run on a device. */
#include "arrays.h"

static void spmv(Matrix a, const double *x, double *y)
{
    int m = a.rows, n = a.columns;
    double (*A)[n] = (void *)a.dense;
#pragma mdh ( , +:sum ) sparse(A: CSR(a))
    for (int i = 0; i < m; ++i) {
        double sum = 0;
        for (int j = 0; j < n; ++j)
            sum += A[i][j] * x[j];
        y[i] = sum;
    }
}

static void spmm(Matrix a, int p, const double B[][p], double C[][p])
{
    int m = a.rows, n = a.columns;
    double (*A)[n] = (void *)a.dense;
#pragma mdh sparse(A: CSR(a))
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < p; ++j)
            for (int k = 0; k < n; ++k)
                C[i][j] += A[i][k] * B[k][j];
}

static void sddmm(Matrix a, Matrix s, int p, const double U[][p], const double V[][p])
{
    int m = a.rows, n = a.columns;
    double (*A)[n] = (void *)a.dense, (*S)[n] = (void *)s.dense;
#pragma mdh sparse(A: CSR(a), S: csr(a.pos, a.crd, s.val))
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j) {
            double dot = 0;
            for (int k = 0; k < p; ++k)
                dot += U[i][k] * V[j][k];
            S[i][j] = A[i][j] * dot;
        }
}

/* It reads a copy by columns. */
static void diagonal_of_square(Matrix a, int n, double *y)
{
    double (*A)[a.columns] = (void *)a.dense;
#pragma mdh sparse(A[n][]: CSR(a))
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            y[i] += A[i][j] * A[j][i];
}

int main(void)
{
    static const int sizes[][4] = {{1, 1, 1, 100}, {5, 9, 3, 0}, {61, 47, 19, 20}, {700, 500, 33, 10}};
    for (int number = 0; number < 4; ++number) {
        int m = sizes[number][0], n = sizes[number][1], p = sizes[number][2];
        Matrix a = matrix(m, n, sizes[number][3]), s = result(m, n);
        double *y = numbers(m), *U = numbers(m * p), *V = numbers(n * p);
        s.pos = a.pos, s.crd = a.crd, s.val = numbers(a.pos[m]);
        spmv(a, V, y), show("spmv", y, m);
        diagonal_of_square(a, m < n ? m : n, y), show("diagonal", y, m);
        sddmm(a, s, p, (void *)U, (void *)V), show_matrix("sddmm", s);
        spmm(a, p, (void *)V, (void *)U), show("spmm", U, m * p);
    }
    return 0;
}
