/* setup: streamed --mdh-exact -ffp-contract=off */
#include "driver.h"
static inline int clamp(int v, int n) { return v >= n ? (n ? n - 1 : 0) : v < 0 ? 0 : v; }
static inline int bounded(double v) { return v > -100 && v < 100 ? (int)v : 0; }
static inline uint32_t mix(uint32_t a, uint32_t b) { a ^= b; return a * 2654435761u + (a >> 7); }

static void kernel(int n, int m, int p, int side, int pitch, const int *key, float *out2, const struct pair_of_float in3[side], const uint64_t in4[side], const int64_t in5[side], const uint16_t in6[side], const float in7[side], const int64_t in9[side])
{
    uint64_t s10 = 1;
#pragma mdh 
    for (int i1 = 1; i1 < m; i1 += 2) {
        out2[i1 + 2] = ((in3[i1 + 2].second + in4[key[i1]]) - ((uint64_t)in5[i1 + 2] << (in6[i1 + 2] & 7)));
        out2[i1 + 2] = (in7[i1 + 2] > in3[i1 + 2].second ? in7[i1 + 2] : in3[i1 + 2].second);
        int left8 = (in6[i1 + 2] + in9[i1 + 2]) & 3;
        while (left8-- > 0) {
            s10 = s10 + abs(2);
        }
    }
    printf(" %lx", (long)s10);
}

static void run(const int *sizes)
{
    int n = sizes[0], m = sizes[1], p = sizes[2], side = 4 + fmax(n, fmax(m, p)), pitch = side + gap();
    ARRAY(int, key, side, side - 1, NATURAL);
    ARRAY(float, out2, side, 30000, FRACTIONS);
    ARRAY(float, in3, 2 * side, 100, FRACTIONS);
    ARRAY(uint64_t, in4, side, 100, WHOLE);
    ARRAY(int64_t, in5, side, 100, WHOLE);
    ARRAY(uint16_t, in6, side, 100, WHOLE);
    ARRAY(float, in7, side, 100, FRACTIONS);
    ARRAY(int64_t, in9, side, 100, WHOLE);
    kernel(n, m, p, side, pitch, key, (void *)out2, (void *)in3, (void *)in4, (void *)in5, (void *)in6, (void *)in7, (void *)in9);
    DIGEST(out2);
}

static const int runs[][3] = {
    {0, 0, 0}, {0, 1, 1}, {1, 2, 1}, {3, 1, 3}, {7, 9, 7}, {11, 12, 18},
#ifndef INTERPRETED
    {5, 5, 23}, {2357, 3000, 2217}, {176174, 134094, 262144}, {5, 5, 262144}
#endif
};
MAIN(runs)
