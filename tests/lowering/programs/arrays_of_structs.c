/* Members are packed, read under a condition, and stored from both branches. A total in double leaves the lanes whole. */
#include "driver.h"

typedef struct {
    float x, y, result, other, weight;
} Point;

typedef struct {
    int32_t f[7];
} Cell;

double pairs(int n, Point *p)
{
    double total = 0;
#pragma mdh schedule(when(i > 20); order(j:32, i, j); parallel(i); vectorize(j); pack(p:j:32); when(); vectorize(i))
    for (int i = 0; i < n; ++i) {
        float sum = 0;
        for (int j = 0; j < n; ++j)
            if (p[i].x - p[j].y > 0 && j != i)
                sum += p[i].weight * p[j].weight;
        p[i].result = sum;
        total += sum;
    }
    return total;
}

void mix(int n, const Cell *in, Cell *out)
{
#pragma mdh schedule(vectorize(i))
    for (int i = 0; i < n; ++i) {
        const int32_t *f = in[i].f;
        int32_t *g = out[i].f;
        if (f[0] > 0) {
            g[5] = f[1], g[1] = f[2], g[2] = 3, g[3] = g[2] + f[3], g[4] = i, g[0] = f[6], g[6] = 1;
        } else {
            g[0] = 7, g[1] = f[4], g[2] = f[5], g[3] = -i, g[4] = g[5], g[5] = f[0];
        }
    }
}

static void run(const int *sizes)
{
    int n = sizes[0];
    ARRAY(float, points, 5 * n, 3, WHOLE);
    ARRAY(int32_t, in, 7 * n, 9, WHOLE);
    ARRAY(int32_t, out, 7 * n, 9, WHOLE);
    printf(" %g", pairs(n, (Point *)points));
    mix(n, (const Cell *)in, (Cell *)out);
    DIGEST(points);
    DIGEST(out);
}

static const int runs[][1] = {{0}, {1}, {3}, {16}, {19}, {33}, {150}};
MAIN(runs)
