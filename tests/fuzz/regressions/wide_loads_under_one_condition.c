/* setup: baseline */
#include "driver.h"
static inline int clamp(int v, int n) { return v >= n ? (n ? n - 1 : 0) : v < 0 ? 0 : v; }
static inline int bounded(double v) { return v > -100 && v < 100 ? (int)v : 0; }
static inline uint32_t mix(uint32_t a, uint32_t b) { a ^= b; return a * 2654435761u + (a >> 7); }

static void kernel(int n, int m, int p, int side, int pitch, const int *key, const uint64_t in3[side], const int32_t **in5, uint8_t out6[side][pitch], const int32_t in7[side][pitch], uint64_t *out9, uint64_t *out13, const uint8_t in14[side], int64_t out15[side])
{
    int64_t s10 = 1;
#pragma mdh schedule(vectorize(i4); unroll(i4:4); distribute(i12))
    {
        for (size_t i1 = 0; i1 < n; ++i1) {
            int64_t t2 = (~in3[i1 + 2]);
            for (int i4 = clamp((int)i1 - 2, p); i4 < p; i4 += 2) {
                t2 = t2 + (uint64_t)((uint32_t)(in5[i1 + 2][i4 + 2] & out6[i1 + 2][i4 + 2]) * in7[i1 + 2][i4 + 2]);
                int64_t t8 = ((uint64_t)t2 - t2);
            }
            out9[i1 + 2] = ((uint64_t)t2 + in7[i1 + 2][i1 + 2]);
            s10 ^= ((in3[i1 + 2] >> 3) + (out9[i1 + 2] * in5[i1 + 2][i1 + 2]));
        }
        for (int i11 = 0; i11 < p; ++i11) {
            for (int i12 = n - 1; i12 >= 0; --i12) {
                out13[i12 + 2] = in14[i11 + 2] + out13[i12 + 2];
                out15[i12 + 2] = ((out6[i11 + 2][i12 + 2] - out6[i11 + 2][i12 + 2]) + in5[i11 + 2][i12 + 2]);
                int32_t t16 = s10;
                if (((in3[i12 + 2] < in5[i11 + 2][i12 + 2]) && (s10 >= 128))) {
                    out6[i11 + 2][i12 + 2] = (((uint32_t)t16 + in14[i12 + 2]) > out6[i11 + 2][i12 + 2] ? ((uint32_t)t16 + in14[i12 + 2]) : out6[i11 + 2][i12 + 2]);
                }
            }
        }
    }
    printf(" %lx", (long)s10);
}

static void run(const int *sizes)
{
    int n = sizes[0], m = sizes[1], p = sizes[2], side = 4 + fmax(n, fmax(m, p)), pitch = side + gap();
    ARRAY(int, key, side, side - 1, NATURAL);
    ARRAY(uint64_t, in3, side, 100, WHOLE);
    ARRAY(int32_t, in5, side * pitch, 100, WHOLE);
    ARRAY(uint8_t, out6, side * pitch, 30000, WHOLE);
    ARRAY(int32_t, in7, side * pitch, 100, WHOLE);
    ARRAY(uint64_t, out9, side, 30000, WHOLE);
    ARRAY(uint64_t, out13, side, 30000, WHOLE);
    ARRAY(uint8_t, in14, side, 100, WHOLE);
    ARRAY(int64_t, out15, side, 30000, WHOLE);
    SOMETIMES_OVERLAP(out13, out9);
    kernel(n, m, p, side, pitch, key, (void *)in3, rows_of(in5, side, pitch * sizeof *in5), (void *)out6, (void *)in7, (void *)out9, (void *)out13, (void *)in14, (void *)out15);
    DIGEST(out6);
    DIGEST(out9);
    DIGEST(out13);
    DIGEST(out15);
}

static const int runs[][3] = {
    {0, 0, 0}, {1, 1, 1}, {2, 1, 2}, {2, 3, 3}, {5, 9, 5}, {9, 18, 5},
#ifndef INTERPRETED
    {5, 35, 31}, {150, 150, 133}, {640, 5, 640}, {615, 470, 561}
#endif
};
MAIN(runs)
