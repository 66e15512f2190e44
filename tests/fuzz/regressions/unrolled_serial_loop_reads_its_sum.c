/* setup: gcc --mdh-exact -ffp-contract=off */
#include "driver.h"
static inline int clamp(int v, int n) { return v >= n ? (n ? n - 1 : 0) : v < 0 ? 0 : v; }
static inline int bounded(double v) { return v > -100 && v < 100 ? (int)v : 0; }
static inline uint32_t mix(uint32_t a, uint32_t b) { a ^= b; return a * 2654435761u + (a >> 7); }

static void kernel(int n, int m, int p, int side, int pitch, const int *key, double *out2, const double in3[side], const double in5[side], const double in6[side], double out8[side], const double in9[side], const double *in11, const int64_t *in13)
{
    int64_t s4 = 1;
#pragma mdh schedule(unroll(i7:3))
    {
        for (int i7 = 0; i7 < n; ++i7) {
            switch (s4 & 3) {
                case 0: {
                } break;
                default: {
                    out2[i7 + 2] = 1;
                }
            }
            int left12 = bounded((in13[i7 + 2] * in5[i7 + 2])) & 3;
            while (left12-- > 0) {
                s4 = s4 + (uint64_t)(!((uint32_t)bounded(in3[i7 + 2]) << 3));
            }
        }
    }
}

static void run(const int *sizes)
{
    int n = sizes[0], m = sizes[1], p = sizes[2], side = 4 + fmax(n, fmax(m, p)), pitch = side + gap();
    ARRAY(int, key, side, side - 1, NATURAL);
    ARRAY(double, out2, side, 30000, FRACTIONS);
    ARRAY(double, in3, side, 100, FRACTIONS);
    ARRAY(double, in5, side, 100, FRACTIONS);
    ARRAY(double, in6, side, 100, FRACTIONS);
    ARRAY(double, out8, side, 30000, FRACTIONS);
    ARRAY(double, in9, side, 100, FRACTIONS);
    ARRAY(double, in11, side, 100, FRACTIONS);
    ARRAY(int64_t, in13, side, 100, WHOLE);
    SOMETIMES_OVERLAP(out2, out8);
    kernel(n, m, p, side, pitch, key, (void *)out2, (void *)in3, (void *)in5, (void *)in6, (void *)out8, (void *)in9, (void *)in11, (void *)in13);
    DIGEST(out2);
    DIGEST(out8);
}

static const int runs[][3] = {
    #ifndef INTERPRETED
    {182567, 239334, 227918}, 
#endif
};
MAIN(runs)
