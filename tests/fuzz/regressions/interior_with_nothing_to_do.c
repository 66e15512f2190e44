/* setup: gcc */
#include "driver.h"
static inline int clamp(int v, int n) { return v >= n ? (n ? n - 1 : 0) : v < 0 ? 0 : v; }
static inline int bounded(double v) { return v > -100 && v < 100 ? (int)v : 0; }
static inline uint32_t mix(uint32_t a, uint32_t b) { a ^= b; return a * 2654435761u + (a >> 7); }

static void kernel(int n, int m, int p, int side, int pitch, const int *key, const uint8_t in3[side][pitch], const int16_t in5[side], uint32_t out6[side], const struct pair_of_uint8_t in7[side][pitch], int8_t *out8, const uint32_t in10[side][pitch], const uint8_t in11[side], const int16_t in13[side][pitch])
{
    uint8_t s12 = 0;
    int16_t s9 = 50;
#pragma mdh
    {
        for (size_t i1 = 0; 2 * i1 < m; ++i1) {
            for (int i2 = i1; i2 < m; ++i2) {
                if (i2 != 3) continue;
                s12 += 1;
            }
        }
    }
    printf(" %lx", (long)s12);
}

static void run(const int *sizes)
{
    int n = sizes[0], m = sizes[1], p = sizes[2], side = 4 + fmax(n, fmax(m, p)), pitch = side + gap();
    ARRAY(int, key, side, side - 1, NATURAL);
    ARRAY(uint8_t, in3, side * pitch, 100, WHOLE);
    ARRAY(int16_t, in5, side, 100, WHOLE);
    ARRAY(uint32_t, out6, side, 30000, WHOLE);
    ARRAY(uint8_t, in7, 2 * side * pitch, 100, WHOLE);
    ARRAY(int8_t, out8, side * pitch, 30000, WHOLE);
    ARRAY(uint32_t, in10, side * pitch, 100, WHOLE);
    ARRAY(uint8_t, in11, side, 100, WHOLE);
    ARRAY(int16_t, in13, side * pitch, 100, WHOLE);
    kernel(n, m, p, side, pitch, key, (void *)in3, (void *)in5, (void *)out6, (void *)in7, (void *)out8, (void *)in10, (void *)in11, (void *)in13);
    DIGEST(out6);
    DIGEST(out8);
}

static const int runs[][3] = {
    #ifndef INTERPRETED
    {329, 589, 640}, 
#endif
};
MAIN(runs)
