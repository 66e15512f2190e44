/* New arrays, at sizes that threads share, and with no rows or no entries. */
#include "arrays.h"

static Matrix sum(Matrix a, Matrix b)
{
    int m = a.rows, n = a.columns;
    Matrix c = result(m, n);
    NOTATION(A, a), (*B)[n + !n] = (void *)b.dense, (*C)[n + !n] = (void *)c.dense;
#pragma mdh sparse(A: CSR(a), B: CSR(b), C: new CSR(c))
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j)
            C[i][j] = A[i][j] + B[i][j];
    return c;
}

static Matrix product(Matrix a, Matrix b)
{
    Matrix c = result(a.rows, b.columns);
    NOTATION(A, a);
    NOTATION(B, b);
    NOTATION(C, c);
#pragma mdh sparse(A: CSR(a), B[b.rows][]: CSR(b), C: new CSR(c))
    for (int i = 0; i < a.rows; ++i)
        for (int j = 0; j < b.columns; ++j) {
            C[i][j] = 0;
            for (int k = 0; k < a.columns; ++k)
                C[i][j] += A[i][k] * B[k][j];
        }
    return c;
}

/* Several nests, with a transposed store. */
static Matrix symmetric_part(Matrix a)
{
    int n = a.rows;
    Matrix c = result(n, n);
    NOTATION(A, a);
    NOTATION(C, c);
#pragma mdh sparse(A: CSR(a), C[n][n]: new CSR(c))
    {
        for (int i = 0; i < n; ++i)
            C[i][i] = 5;
        for (int i = 0; i < n; ++i)
            for (int j = 0; j < n && j < a.columns; ++j) {
                C[i][j] += A[i][j];
                C[j][i] -= 2 * A[i][j];
            }
    }
    return c;
}

/* Each term is rounded as it meets the large first one. */
static Matrix exact_update(Matrix a, Matrix b)
{
    Matrix c = result(a.rows, b.columns);
    NOTATION(A, a);
    NOTATION(B, b);
    NOTATION(C, c);
#pragma mdh exact sparse(A: CSR(a), B[b.rows][]: CSR(b), C: new CSR(c))
    {
        for (int i = 0; i < a.rows; ++i)
            C[i][0] = 0x1p53;
        for (int i = 0; i < a.rows; ++i)
            for (int k = 0; k < a.columns; ++k)
                for (int j = 0; j < b.columns; ++j)
                    C[i][j] += A[i][k] * B[k][j];
    }
    return c;
}

static Matrix thresholded(int m, int n, const double *values, double *total)
{
    Matrix c = result(m, n);
    NOTATION(C, c);
#pragma mdh sparse(C: new CSR(c))
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j)
            if (values[i * n + j] > 1)
                C[i][j] = values[i * n + j], total[i] += 1;
            else if (values[i * n + j] < -2)
                C[i][j] = -1;
    return c;
}

int main(void)
{
    static const int sizes[][3] = {{0, 3, 50}, {4, 0, 50}, {9, 9, 0}, {1, 1, 100}, {30, 70, 30}, {420, 400, 25}};
    for (int number = 0; number < 6; ++number) {
        int m = sizes[number][0], n = sizes[number][1], percent = sizes[number][2];
        Matrix a = matrix(m, n, percent), b = matrix(m, n, percent), c = matrix(n, 2 * m + 5, percent / 12 + 1);
        double *total = numbers(m);
        show_matrix("sum", sum(a, b));
        show_matrix("product", product(a, c));
        show_matrix("exact", exact_update(a, c));
        show_matrix("symmetric", symmetric_part(a));
        show_matrix("threshold", thresholded(m, n, numbers(m * n), total)), show("total", total, m);
    }
    return 0;
}
