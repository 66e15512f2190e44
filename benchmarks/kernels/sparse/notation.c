/* Products and sums of matrices in compressed sparse rows, in dense notation. */
typedef struct {
    int *pos, *crd;
    double *val;
} Rows;
#define CSR(a) csr(a->pos, a->crd, a->val)

void spmv(int m, const int *pos, const int *col, const double *val, const double *x, double *y)
{
    double (*A)[m] = 0;
#pragma mdh sparse(A: csr(pos, col, val))
    for (int i = 0; i < m; ++i) {
        double sum = 0;
        for (int j = 0; j < m; ++j)
            sum += A[i][j] * x[j];
        y[i] = sum;
    }
}

void add(int n, const Rows *a, const Rows *b, Rows *c)
{
    double (*A)[n] = 0, (*B)[n] = 0, (*C)[n] = 0;
#pragma mdh sparse(A: CSR(a), B: CSR(b), C: new CSR(c))
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            C[i][j] = A[i][j] + B[i][j];
}

void multiply(int n, const Rows *a, const Rows *b, Rows *c)
{
    double (*A)[n] = 0, (*B)[n] = 0, (*C)[n] = 0;
#pragma mdh sparse(A: CSR(a), B: CSR(b), C: new CSR(c))
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            for (int k = 0; k < n; ++k)
                C[i][j] += A[i][k] * B[k][j];
}
