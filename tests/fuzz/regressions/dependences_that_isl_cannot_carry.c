/* setup: gcc --mdh-exact -ffp-contract=off */
#include "driver.h"
static inline int clamp(int v, int n) { return v >= n ? (n ? n - 1 : 0) : v < 0 ? 0 : v; }
static inline int bounded(double v) { return v > -100 && v < 100 ? (int)v : 0; }
static inline uint32_t mix(uint32_t a, uint32_t b) { a ^= b; return a * 2654435761u + (a >> 7); }

static void kernel(int n, int m, int p, int side, int pitch, const int *key, const double in4[side], const int8_t in5[side], double out7[side][pitch], const int8_t **in8, const int8_t in9[side][pitch], double *out10, const double *in13, double *out15, int64_t out16[side], const int8_t *in21)
{
    double s17 = 50;
#pragma mdh 
    {
        for (int i18 = 0; i18 < n; ++i18) {
            for (int i19 = 0; i19 < n; ++i19) {
                for (int i20 = 0; i20 < n; ++i20) {
                    out15[((i18 + 2) * pitch + (i19 % 3)) * pitch + (i20 + 2)] = ((out15[((key[i18]) * pitch + (i19 + 1)) * pitch + ((i20 + i19) / 2)] < s17 ? out15[((key[i18]) * pitch + (i19 + 1)) * pitch + ((i20 + i19) / 2)] : s17) * (in21[((i18 + 1) * pitch + (i19 + 2)) * pitch + (i20 + 2)] + in5[i20 + 3]));
                }
            }
        }
    }
    printf(" %lx", bits_of(s17));
}

static void run(const int *sizes)
{
    int n = sizes[0], m = sizes[1], p = sizes[2], side = 4 + fmax(n, fmax(m, p)), pitch = side + gap();
    ARRAY(int, key, side, side - 1, NATURAL);
    ARRAY(double, in4, side, 100, FRACTIONS);
    ARRAY(int8_t, in5, side, 100, WHOLE);
    ARRAY(double, out7, side * pitch, 30000, FRACTIONS);
    ARRAY(int8_t, in8, side * pitch, 100, WHOLE);
    ARRAY(int8_t, in9, side * pitch, 100, WHOLE);
    ARRAY(double, out10, side * pitch, 30000, FRACTIONS);
    ARRAY(double, in13, side * pitch, 100, FRACTIONS);
    ARRAY(double, out15, side * pitch * pitch, 30000, FRACTIONS);
    ARRAY(int64_t, out16, side, 30000, WHOLE);
    ARRAY(int8_t, in21, side * pitch * pitch, 100, WHOLE);
    SOMETIMES_OVERLAP(out15, out7);
    kernel(n, m, p, side, pitch, key, (void *)in4, (void *)in5, (void *)out7, rows_of(in8, side, pitch * sizeof *in8), (void *)in9, (void *)out10, (void *)in13, (void *)out15, (void *)out16, (void *)in21);
    DIGEST(out7);
    DIGEST(out10);
    DIGEST(out15);
    DIGEST(out16);
}

static const int runs[][3] = {
    {0, 0, 0}, {1, 1, 1}, {2, 1, 2}, {1, 3, 3}, {9, 9, 7}, {12, 12, 18},
#ifndef INTERPRETED
    {20, 21, 19}
#endif
};
MAIN(runs)
