/* Loops whose order matters, entries that are looked up, and updates in place. */
#include "arrays.h"

static void solve(Matrix a, double *x)
{
    int n = a.rows;
    NOTATION(L, a);
#pragma mdh sparse(L: CSR(a))
    for (int i = 0; i < n; ++i) {
        for (int j = 0; j < i; ++j)
            x[i] -= L[i][j] * x[j];
        x[i] = (long)(x[i] + L[i][i]) % 11;
    }
}

static void multiply(Matrix a, const double *x, double *y)
{
    int n = a.rows;
    NOTATION(A, a);
#pragma mdh ( , +:y[i] ) sparse(A: CSR(a))
    for (int i = 0; i < n / 8; ++i)
        for (int j = 0; j < n; ++j)
            y[i] += A[i][j] * x[j];
}

static long triangles(Matrix a)
{
    int n = a.rows;
    long count = 0;
    NOTATION(A, a);
#pragma mdh sparse(A: CSR(a))
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < i; ++j)
            for (int k = 0; k < j; ++k)
                count += A[i][j] != 0 && A[j][k] != 0 && A[i][k] != 0;
    return count;
}

static void relax(Matrix a, double *distance)
{
    int n = a.rows;
    NOTATION(W, a);
#pragma mdh sparse(W: CSR(a))
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            if (W[i][j] > 0 && distance[i] + W[i][j] < distance[j])
                distance[j] = distance[i] + W[i][j];
}

static void first_above(Matrix a, const int *pick, double *where)
{
    int n = a.rows;
    NOTATION(A, a);
#pragma mdh sparse(A[n][]: CSR(a))
    for (int i = 0; i < n; ++i) {
        for (int j = 2; j < n - 1; ++j)
            if (A[pick[i]][j + 1] > 2) {
                where[i] = j;
                break;
            }
        where[i] += i > 0 ? A[i - 1][0] : A[0][n - 1];
    }
}

static void square_and_scale(Matrix a, const double *x)
{
    int n = a.rows;
    NOTATION(A, a);
#pragma mdh sparse(A: CSR(a))
    for (int j = 0; j < n; ++j)
        for (int i = 0; i < n; ++i)
            A[i][j] *= A[i][j] * x[j];
}

static void densify(Matrix a, int n, double D[][n])
{
    NOTATION(A, a);
#pragma mdh sparse(A: CSR(a))
    for (int i = 0; i < n; ++i)
        for (int j = 1; j < n; ++j)
            D[i][j] = A[i][j] + i;
}

/* A whole solver's step: the product's sums pass through a variable, although the storage is by columns. */
static double step(Matrix a, const double *p, double *q)
{
    int n = a.rows;
    double *transposed = calloc(n * n, 8), (*A)[n] = (void *)transposed, total = 0;
    for (int at = 0; at < n * n && a.dense; ++at)
        transposed[at] = a.dense[at % n * n + at / n];
#pragma mdh sparse(A: csc(a.pos, a.crd, a.val))
    {
        for (int i = 0; i < n; ++i) {
            double sum = 1;
            for (int j = 0; j < n; ++j)
                sum += A[i][j] * p[j];
            q[i] = 2 * sum;
        }
        for (int i = 0; i < n; ++i)
            total += p[i] * q[i];
    }
    return total;
}

/* Sums that would wrap or round otherwise, if they took the two parts of an entry one by one. */
static void repeats(void)
{
    int pos[] = {0, 2}, crd[] = {0, 0}, val[] = {3, -1}, A[1][1] = {{2}};
    double wrapped = 0, y[] = {0x1p53};
#pragma mdh sparse(A: csr(pos, crd, val))
    for (int j = 0; j < 1; ++j)
        wrapped += (unsigned char)A[0][j];
#pragma mdh exact sparse(A: csr(pos, crd, val))
    for (int j = 0; j < 1; ++j)
        y[j] += A[0][j];
    printf("repeats %.0f %.0f\n", wrapped, y[0]);
}

/* A real factor scales the parts of a complex entry, and so keeps a zero. */
static void complex_by_real(void)
{
    int crd[] = {1, 1};
    double _Complex val[] = {__builtin_complex(1., 4.), 2}, z[] = {0, val[0] + val[1]}, sum = 0;
#pragma mdh sparse(z: vector(2, crd, val))
    for (int i = 0; i < 2; ++i)
        sum += z[i] * (i + 2.0);
    printf("scaled %.0f %.0f\n", __real__ sum, __imag__ sum);
}

int main(void)
{
    repeats(), complex_by_real();
    for (int n = 1; n < 400; n = 5 * n + 3) {
        Matrix a = matrix(n, n, 20);
        double *x = numbers(n), *y = numbers(n), *D = numbers(n * n);
        int *pick = malloc(n * sizeof *pick);
        for (int i = 0; i < n; ++i)
            pick[i] = draw(n);
        solve(a, x), show("solve", x, n);
        multiply(a, x, y), show("apart", y, n);
        multiply(a, y, y), show("overlapping", y, n);
        printf("triangles %ld\n", triangles(a));
        relax(a, x), show("relax", x, n);
        first_above(a, pick, x), show("first", x, n);
        densify(a, n, (void *)D), show("dense", D, n * n);
        printf("step %.0f\n", step(a, x, y)), show("q", y, n);
        square_and_scale(a, x), show_matrix("scaled", a);
    }
    return 0;
}
