/* Each region is a scan of another shape. All values are whole, so regrouping changes no sum. */
#include "driver.h"

typedef struct { uint32_t scale, shift; } Affine;
static Affine then(Affine f, Affine g) { return (Affine){f.scale * g.scale, f.shift * g.scale + g.shift}; }

static float before_and_after(int n, const float *x, float *before, float *after)
{
    float run = 3;
#pragma mdh (scan(+):run)
    for (int i = 0; i < n; ++i) {
        before[i] = run;
        if (x[i] != 2)
            run += x[i];
        after[i] = 2 * run;
    }
    return run;
}

static void in_memory(int n, int *a, const int *x, double *high)
{
#pragma mdh
    for (int i = n - 2; i >= 0; --i)
        a[i] += a[i + 1];
#pragma mdh
    for (int i = 0; i < n; ++i)
        if (i == 0 || x[i] + i / 999 > high[i - 1])
            high[i] = x[i] + i / 999;
        else
            high[i] = high[i - 1];
}

static unsigned linear_recurrence(int n, const int *x, int *out)
{
    Affine map = {3, 1};
#pragma mdh (scan(then):map)
    for (int i = 0; i < n; ++i) {
        map = then(map, (Affine){2 * x[i] + 1, x[i]});
        out[i] = map.shift;
    }
    return map.scale;
}

static void drawdown(int n, const float *x, int *since)
{
    float peak = -5, worst = 0;
    int where = -1, end = -1;
    long sum = 0;
#pragma mdh
    for (int i = 0; i < n; ++i) {
        float price = x[i] + i / 5000;
        if (price > peak)
            peak = price, where = i;
        since[i] = i - where;
        if (peak - price >= worst)
            worst = peak - price, end = i;
        sum += where;
    }
    printf(" %g %d %g %d %ld", peak, where, worst, end, sum);
}

static int over_rows(int h, int w, int *a)
{
    int run = 0, previous = 7;
#pragma mdh
    for (int i = 0; i < h; ++i)
        for (int j = 0; j < w; ++j) {
            int count = a[i * w + j];
            a[i * w + j] = run ^ previous;
            run += count;
            if (count % 3)
                previous = count;
        }
    return run + previous;
}

static void along_each_row(int h, int w, uint8_t *a)
{
#pragma mdh schedule(scan(j); parallel(i); unroll(i:2))
    for (int i = 0; i < h; ++i)
        for (int j = 1; j < w; ++j)
            a[i * w + j] += a[i * w + j - 1];
}

static int compact(int n, const float *x, float *kept)
{
    int count = 0;
#pragma mdh
    for (int i = 0; i < n; ++i)
        if (x[i] > 1)
            kept[count++] = x[i];
    return count;
}

static void run(const int *sizes)
{
    int h = sizes[0], w = sizes[1], n = h * w;
    ARRAY(float, x, n, 9, WHOLE);
    ARRAY(float, before, n, 9, WHOLE);
    ARRAY(float, after, n, 9, WHOLE);
    ARRAY(int, k, n, 9, WHOLE);
    ARRAY(int, a, n, 9, WHOLE);
    ARRAY(double, high, n + 1, 9, WHOLE);
    ARRAY(uint8_t, bytes, n, 99, NATURAL);

    printf(" %g", before_and_after(n, x, before, after));
    DIGEST(before);
    DIGEST(after);
    in_memory(n, a, k, high);
    DIGEST(a);
    DIGEST(high);
    printf(" %u", linear_recurrence(n, k, a));
    DIGEST(a);
    drawdown(n, x, a);
    DIGEST(a);
    printf(" %d", over_rows(h, w, k));
    DIGEST(k);
    along_each_row(h, w, bytes);
    DIGEST(bytes);
    printf(" %d", compact(n, x, after));
    DIGEST(after);
    printf(" %d", compact(n, after, after));
    printf(" %d", compact(n - 1, after, after + 1));
    DIGEST(after);
    printf(" %g", before_and_after(n, x, before, x));
    printf(" %g", before_and_after(n < 9 ? n : 9, x, x, after));
    DIGEST(x);
}

static const int runs[][2] = {{0, 0}, {1, 1}, {3, 16}, {5, 131}, {811, 1013}, {2, 300007}};
MAIN(runs)
