/* Strips of a filter's pixels overlap at the edge. Each pixel is still updated once, and from what it held before. */
#include "driver.h"

void kernel(int w, int ci, int co, const int *in, const int *weight, int *out)
{
#pragma mdh schedule(order(x, o, c, j); parallel(x); vectorize(o); unroll(x:5, j:3))
    for (int x = 0; x < w; ++x)
        for (int o = 0; o < co; ++o)
            for (int j = 0; j < 3; ++j)
                for (int c = 0; c < ci; ++c)
                    out[x * co + o] += in[(x + j) * ci + c] * weight[(j * ci + c) * co + o];
#pragma mdh schedule(order(c:4, o, x, c, j); vectorize(o); unroll(x:4, j:3); pack(weight:o))
    for (int x = 1; x < w; ++x)
        for (int o = 0; o < co; ++o) {
            int sum = 1000 / (out[x * co + o] | 1);
            for (int j = 0; j < 3; ++j)
                for (int c = 0; c < ci; ++c)
                    sum += in[(x + j) * ci + c] * weight[(j * ci + c) * co + o];
            out[x * co + o] = sum - out[x * co + o];
        }
}

/* A pixel that ran in vain would divide by the old scale, which may be zero. */
void scaled(int w, int ci, const int *in, const int *weight, int *scale, int *out)
{
#pragma mdh schedule(order(x, j, c); vectorize(c); unroll(x:4, j:3))
    for (int x = 0; x < w; ++x) {
        scale[x] = x + 1;
        int key = 1000 / scale[x], sum = 0;
        for (int j = 0; j < 3; ++j)
            for (int c = 0; c < ci; ++c)
                sum += in[(x + j) * ci + c] * weight[j * ci + c] ^ key;
        out[x] += sum;
    }
}

static void run(const int *sizes)
{
    int w = sizes[0], ci = sizes[1], co = sizes[2];
    ARRAY(int, in, (w + 2) * ci, 3, WHOLE);
    ARRAY(int, weight, 3 * ci * co, 3, WHOLE);
    ARRAY(int, out, w * co, 3, WHOLE);
    kernel(w, ci, co, in, weight, out);
    ARRAY(int, scale, w, 0, WHOLE);
    scaled(w, ci, in, weight, scale, out);
    DIGEST(out);
}

static const int runs[][3] = {{1, 1, 1}, {4, 5, 3}, {5, 2, 16}, {6, 9, 17}, {9, 0, 2}, {14, 4, 40}, {103, 13, 35}};
MAIN(runs)
