/* Each region reduces into many elements, and needs its own way to find their range or to merge them. */
#include "driver.h"

typedef struct { uint32_t scale, shift; } Affine;
static Affine then(Affine f, Affine g) { return (Affine){f.scale * g.scale, f.shift * g.scale + g.shift}; }
typedef struct { float sum; int count; } Cell;

static void by_type(int h, int w, const uint8_t *pixels, int *bins)
{
#pragma mdh
    for (int i = 0; i < h; ++i)
        for (int j = 0; j < w; ++j)
            bins[pixels[i * w + j]]++;
}

static long by_inspection(int n, const int *key, const float *x, Cell *cells)
{
    long total = 5;
#pragma mdh (+:cells[key[i]].sum; +:cells[key[i]].count; +:total)
    for (int i = 0; i < n; ++i)
        if (key[i] != 7) {
            cells[key[i]].sum += x[i];
            cells[key[i]].count += 1;
            total += i;
        }
    return total;
}

static void if_apart(int n, const int *key, int *out)
{
#pragma mdh
    for (int i = 0; i < n; ++i)
        out[key[i]] ^= i & 1;
}

static void sparse_rows(int m, const int *start, const int *key, const float *x, double *y)
{
#pragma mdh (+:y[key[k]])
    for (int i = 0; i < m; ++i)
        for (int k = start[i]; k < start[i + 1]; ++k)
            y[key[k]] -= x[k] * (i % 3);
}

static void triangle(int n, const float *x, float *r)
{
#pragma mdh
    for (int i = 0; i < n; ++i)
        for (int j = 0; j <= i; ++j)
            r[i + j] += x[i] * x[j];
}

static void twice_over_a_row(int h, int w, const uint8_t *a, const int *x, unsigned *y)
{
#pragma mdh
    for (int i = 0; i < h; ++i) {
        unsigned s = 0;
        for (int j = 0; j < w; ++j)
            s += a[i * w + j] * x[j];
        for (int j = 0; j < w; ++j)
            y[j] += a[i * w + j] * s;
    }
}

static void in_order(int n, const uint8_t *key, const float *x, Affine *maps, float *least, int *where)
{
#pragma mdh (then:maps[key[i]]; min:least[key[i]])
    for (int i = 0; i < n; ++i) {
        maps[key[i]] = then(maps[key[i]], (Affine){2 * i + 1, i});
        if (x[i] < least[key[i]])
            least[key[i]] = x[i], where[key[i]] = i;
    }
}

static void clusters(int n, int k, const float *x, const int *centres, int *members)
{
#pragma mdh (+:members[nearest])
    for (int i = 0; i < n; ++i) {
        int nearest = 0;
        float least = INFINITY;
        for (int c = 0; c < k; ++c)
            if (fabsf(x[i] - centres[c]) < least)
                least = fabsf(x[i] - centres[c]), nearest = c;
        members[nearest] += 1;
    }
}

static void run(const int *sizes)
{
    int h = sizes[0], w = sizes[1], n = h * w, most = sizes[2];
    ARRAY(uint8_t, pixels, n, most, NATURAL);
    ARRAY(int, key, n + 40, most, NATURAL);
    ARRAY(float, x, n + h, 9, WHOLE);
    ARRAY(int, start, h + 1, w, NATURAL);
    ARRAY(int, bins, most + 1, 9, WHOLE);
    ARRAY(double, y, most + 1, 9, WHOLE);
    ARRAY(float, r, 2 * h, 9, WHOLE);
    ARRAY(unsigned, sums, w, 9, NATURAL);
    ARRAY(uint32_t, maps, 2 * (most + 1), 9, NATURAL);
    ARRAY(float, least, most + 1, 9, WHOLE);
    ARRAY(float, cells, 2 * (most + 1), 0, WHOLE);
    for (int i = 0; i < h; ++i)
        start[i + 1] += i * w;

    by_type(h, w, pixels, bins);
    DIGEST(bins);
    printf(" %ld", by_inspection(n, key, x, (Cell *)cells));
    DIGEST(cells);
    if_apart(n, key, bins);
    DIGEST(bins);
    sparse_rows(h, start, key, x, y);
    DIGEST(y);
    triangle(h, x, r);
    DIGEST(r);
    twice_over_a_row(h, w, pixels, key, sums);
    DIGEST(sums);
    in_order(n, pixels, x, (Affine *)maps, least, bins);
    DIGEST(maps);
    DIGEST(least);
    DIGEST(bins);
    clusters(n, most + 1, x, key, bins);
    DIGEST(bins);
    if_apart(n, key, key);
    DIGEST(key);
}

/* A merge may not write an element that the loop leaves alone, and may not lose the sign of a zero. */
static void gaps(void)
{
    enum { N = 200000, PAGE = FENCE / sizeof(float) };
    ARRAY(int, key, N, 1, NATURAL);
    ARRAY(float, x, N, 0, WHOLE);
    ARRAY(float, ends, 3 * PAGE, 0, WHOLE);
    for (int i = 0; i < N; ++i)
        key[i] = i == N - 1 ? 2 : key[i] * (3 * PAGE - 1);
    ends[1] = ends[2] = -0.0f;
    mprotect(ends + PAGE, FENCE, PROT_NONE);
#pragma mdh (+:ends[key[i]])
    for (int i = 0; i < N; ++i)
        ends[key[i]] += sinf(x[i]) * cosf(x[i]);
    printf("%g %g\n", ends[1], ends[2]);
}

static const int runs[][3] = {{0, 0, 0}, {1, 1, 0}, {3, 5, 2}, {1201, 307, 37}};
__attribute__((destructor)) static void finish(void) { gaps(); }
MAIN(runs)
