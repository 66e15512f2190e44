/* Searches that keep only an index, and floats that take doubles. All values are whole or halves. */
#include "driver.h"

static void searches(int h, int w, const float *x)
{
    size_t low = 0;
    int row = 0, column = 0;
#pragma mdh
    for (long i = h * w - 1; i > 0; --i)
        low = fabsf(x[i]) <= fabsf(x[low]) ? i : low;
#pragma mdh
    for (int i = 0; i < h; ++i)
        for (int j = 0; j < w; ++j)
            if (x[i * w + j] > x[row * w + column])
                row = i, column = j;
    printf(" %zu %d %d", low, row, column);
}

static void in_each_row(int h, int w, const int *score, int *label)
{
#pragma mdh
    for (int i = 0; i < h; ++i) {
        int best = 0;
        for (int j = 1; j < w; ++j)
            if (score[i * w + j] > score[i * w + best])
                best = j;
        label[i] = best;
    }
}

static void mixed_sums(int h, int w, const float *x, const uint8_t *key, float *rows, float *bins, float *running)
{
    float sum = 1;
#pragma mdh
    for (int i = 0; i < h; ++i)
        for (int j = 0; j < w; ++j)
            rows[i] = rows[i] + 0.5 * x[i * w + j] - x[j];
#pragma mdh
    for (int i = 0; i < h * w; ++i)
        bins[key[i]] = bins[key[i]] + 0.5 * x[i] + 1;
#pragma mdh
    for (int i = 0; i < h * w; ++i) {
        sum += x[i];
        running[i] = sum -= 0.5 * x[i];
    }
    printf(" %g", sum);
}

static void run(const int *sizes)
{
    int h = sizes[0], w = sizes[1];
    ARRAY(float, x, h * w, 99, WHOLE);
    ARRAY(uint8_t, key, h * w, 255, NATURAL);
    ARRAY(int, score, h * w, 99, WHOLE);
    ARRAY(int, label, h, 9, WHOLE);
    ARRAY(float, rows, h, 9, WHOLE);
    ARRAY(float, bins, 256, 9, WHOLE);
    ARRAY(float, running, h * w, 9, WHOLE);

    searches(h, w, h * w ? x : NULL);
    in_each_row(h, w, score, label);
    DIGEST(label);
    if (w > 1)
        in_each_row(h, w, score, score + h * w - h);
    DIGEST(score);
    mixed_sums(h, w, x, key, rows, bins, running);
    DIGEST(rows);
    DIGEST(bins);
    DIGEST(running);
}

static const int runs[][2] = {{0, 0}, {3, 0}, {1, 1}, {5, 131}, {811, 1013}};
MAIN(runs)
