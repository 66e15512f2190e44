/* Restructured loops whose variables and arrays are not what their commands might take them for. */
#include "driver.h"

#define FOR(i, start, stop) for (int i = start; i < stop; i++)

/* One variable carries a value between steps, and is a temporary in one of them. */
static void reused_in_a_batch(int n, int m, uint32_t A[n][m], uint32_t B[m][m], uint32_t *x)
{
    uint32_t s;
#pragma mdh schedule(batch(i))
    FOR (i, 0, n) {
        uint32_t line[m];
        s = x[i] * 3;
        FOR (j, 0, m) {
            line[j] = 0;
            FOR (k, 0, m)
                line[j] += A[i][k] * B[k][j] * s;
        }
        FOR (j, 0, m) {
            s = line[j] + 1;
            A[i][j] = s * s;
        }
    }
}

static void reused_after_a_sum(int n, int m, uint32_t A[n][m], uint32_t C[n][m], uint32_t *x)
{
    uint32_t s;
#pragma mdh schedule(block(i))
    FOR (i, 0, n)
        FOR (j, 0, i) {
            s = 0;
            FOR (k, 0, j)
                s += A[i][k] * A[j][k];
            if (s & 1)
                FOR (l, 0, m) {
                    s = x[l] * j;
                    C[i][l] += s * s;
                }
        }
}

static void array_in_a_product(int n, int m, uint32_t A[n][m], uint32_t B[m][m], uint32_t C[n][m])
{
#pragma mdh schedule(block(i))
    FOR (i, 0, n)
        FOR (k, 0, i)
            FOR (j, 0, m) {
                uint32_t powers[12];
                powers[0] = A[i][k];
                FOR (p, 1, 12)
                    powers[p] = powers[p - 1] * 3 + B[k][j];
                C[i][j] += powers[11] * A[i][k] * B[k][j];
            }
}

/* There are only as many weights as the condition lets it read. */
static void sum_under_a_condition(int n, int few, double L[n][n], double *weights)
{
#pragma mdh schedule(block(i))
    FOR (i, 0, n)
        FOR (j, 0, i) {
            double s = 0;
            FOR (k, 0, j)
                s += L[i][k] * L[j][k];
            L[i][j] = j < few ? L[i][j] * weights[j] - s : 0;
        }
}

static void run(const int *sizes)
{
    int n = sizes[0], m = sizes[1], few = sizes[2];
    ARRAY(uint32_t, a, n * m, 1000, WHOLE);
    ARRAY(uint32_t, b, m * m, 1000, WHOLE);
    ARRAY(uint32_t, c, n * m, 1000, WHOLE);
    ARRAY(uint32_t, x, m, 1000, WHOLE);
    ARRAY(double, l, n * n, 3, WHOLE);
    ARRAY(double, weights, few, 3, WHOLE);
    reused_in_a_batch(n, m, (void *)a, (void *)b, x);
    reused_after_a_sum(n, m, (void *)a, (void *)c, x);
    array_in_a_product(n, m, (void *)a, (void *)b, (void *)c);
    sum_under_a_condition(n, few, (void *)l, weights);
    DIGEST(a); DIGEST(c); DIGEST(l);
}

static const int runs[][3] = {{1, 1, 1}, {7, 9, 0}, {70, 131, 3}};
MAIN(runs)
