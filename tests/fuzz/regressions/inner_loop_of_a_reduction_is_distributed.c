/* setup: opencl-gpu --mdh-exact -ffp-contract=off */
#include "driver.h"
static inline int clamp(int v, int n) { return v >= n ? (n ? n - 1 : 0) : v < 0 ? 0 : v; }
static inline int bounded(double v) { return v > -100 && v < 100 ? (int)v : 0; }
static inline uint32_t mix(uint32_t a, uint32_t b) { a ^= b; return a * 2654435761u + (a >> 7); }

static void kernel(int n, int m, int p, int side, int pitch, const int *key, const float *in5, const float in6[side], const struct pair_of_int16_t in7[side][pitch], float out8[side][pitch], const int16_t in9[side], const float **in12)
{
    float s4 = 50;
#pragma mdh
    {
        for (int i1 = 1; i1 + 1 < p; i1++) {
            for (int i2 = 0; i2 < n; ++i2) {
                for (int i3 = 0; i3 < m; ++i3) {
                    s4 += floor(1);
                    out8[i2 + 2][i3 + 2] = 1;
                }
            }
        }
    }
    printf(" %lx", bits_of(s4));
}

static void run(const int *sizes)
{
    int n = sizes[0], m = sizes[1], p = sizes[2], side = 4 + fmax(n, fmax(m, p)), pitch = side + gap();
    ARRAY(int, key, side, side - 1, NATURAL);
    ARRAY(float, in5, side * pitch * pitch, 100, FRACTIONS);
    ARRAY(float, in6, side, 100, FRACTIONS);
    ARRAY(int16_t, in7, 2 * side * pitch, 100, WHOLE);
    ARRAY(float, out8, side * pitch, 30000, FRACTIONS);
    ARRAY(int16_t, in9, side, 100, WHOLE);
    ARRAY(float, in12, side * pitch, 100, FRACTIONS);
    kernel(n, m, p, side, pitch, key, (void *)in5, (void *)in6, (void *)in7, (void *)out8, (void *)in9, rows_of(in12, side, pitch * sizeof *in12));
    DIGEST(out8);
}

static const int runs[][3] = {
    {0, 0, 0}, {3, 3, 3}, {17, 11, 5}, {96, 96, 5}
};
MAIN(runs)
