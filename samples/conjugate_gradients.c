/* Conjugate gradients on a matrix in compressed sparse rows, with the loops written as everyone writes them.
 *
 * Row bounds come from `pos` and columns from `col`, so no compiler can see what the loops touch. The slots vouch for
 * that; the rest of each step needs none. The `data` block keeps the arrays on a device, or spread over MPI's ranks. */
#include "sample.h"

enum { SIDE = 64, N = SIDE * SIDE * SIDE, MOST_ENTRIES = 7 * N };

static int pos[N + 1], col[MOST_ENTRIES];
static double val[MOST_ENTRIES], b[N], x[N], r[N], p[N], q[N];

static void multiply(int n, const double *in, double *out)
{
#pragma mdh ( , +:sum )
    for (int i = 0; i < n; ++i) {
        double sum = 0;
        for (int k = pos[i]; k < pos[i + 1]; ++k)
            sum += val[k] * in[col[k]];
        out[i] = sum;
    }
}

static void solve(int n)
{
    double norm = 0;
    for (int i = 0; i < n; ++i)
        x[i] = 0, p[i] = r[i] = b[i], norm += b[i] * b[i];
#pragma mdh data(pos, col, val, x, r, p, q)
    while (norm > 1e-6) {
        multiply(n, p, q);
#pragma mdh
        {
            double curvature = 0, next = 0;
            for (int i = 0; i < n; ++i)
                curvature += p[i] * q[i];
            for (int i = 0; i < n; ++i) {
                x[i] += norm / curvature * p[i];
                r[i] -= norm / curvature * q[i];
                next += r[i] * r[i];
            }
            for (int i = 0; i < n; ++i)
                p[i] = r[i] + next / norm * p[i];
            norm = next;
        }
    }
}

/* Each point of a cube is coupled to its six neighbours. */
static void build_matrix(void)
{
    int count = 0;
    for (int i = 0; i < N; pos[++i] = count) {
        col[count] = i, val[count++] = 6.5;
        for (int step = 1; step < N; step *= SIDE) {
            if (i / step % SIDE > 0)
                col[count] = i - step, val[count++] = -1;
            if (i / step % SIDE < SIDE - 1)
                col[count] = i + step, val[count++] = -1;
        }
    }
}

int main(void)
{
    static int rounded[N];
    build_matrix();
    FILL(double, x, 10);
    multiply(N, x, b);
    TIME(solve(N));
    for (int i = 0; i < N; ++i)
        rounded[i] = (int)(x[i] + 0.5);
    print_digest(rounded, sizeof rounded);
}
