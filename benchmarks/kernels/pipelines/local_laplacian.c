/* The local Laplacian filter, which changes the contrast of details and spares edges: 104 stages on ten levels.
   Colours lie in [0, 1]. Each level is half the size of the one before, rounded up. */
#include <math.h>

#define TONES 8   /* brightnesses, for each of which a pyramid is built */
#define STEPS 256 /* entries of the curve between two of them */
#define LAST (STEPS * (TONES - 1))

static inline int inside(int i, int n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }
static inline float mix(float a, float b, float t) { return a + t * (b - a); }

#define PART(n, s) (((n) + (s) - 1) / (s))
#define EACH_PIXEL(sy, sx)                \
    OMP(omp parallel for)                 \
    for (int y = 0; y < PART(h, sy); ++y) \
        for (int x = 0; x < PART(w, sx); ++x)
#define EACH_TONE(sy, sx)                     \
    OMP(omp parallel for collapse(2))         \
    for (int k = 0; k < TONES; ++k)           \
        for (int y = 0; y < PART(h, sy); ++y) \
            for (int x = 0; x < PART(w, sx); ++x)

/* A 1 3 3 1 filter that halves f, and a linear one that doubles it. f has 1/s the full size in that direction. */
#define ROW(f, s, i) f[inside(i, PART(h, s))][x]
#define COLUMN(f, s, j) f[y][inside(j, PART(w, s))]
#define HALVED(AT, f, s, i) \
    ((AT(f, s, 2 * i - 1) + 3 * (AT(f, s, 2 * i) + AT(f, s, 2 * i + 1)) + AT(f, s, 2 * i + 2)) / 8)
#define DOUBLED(AT, f, s, i) mix(AT(f, s, (i + 1) / 2 - 1), AT(f, s, (i + 1) / 2), i % 2 ? 0.25f : 0.75f)

/* What lies between the tones on either side of the pixel's own brightness. */
#define PICK(target, tones, grey)                                \
    {                                                            \
        float tone = grey[y][x] * (TONES - 1);                   \
        int k = inside((int)tone, TONES - 1);                    \
        target = mix(tones[k][y][x], tones[k + 1][y][x], tone - k); \
    }

/* From the level of 1/s the size to the next, of 1/t, and back. */
#define DOWN(s, t)                                                       \
    EACH_PIXEL(t, s) flat##s[y][x] = HALVED(ROW, grey##s, s, y);         \
    EACH_PIXEL(t, t) grey##t[y][x] = HALVED(COLUMN, flat##s, s, x);      \
    EACH_TONE(t, s) flats##s[k][y][x] = HALVED(ROW, tones##s[k], s, y);  \
    EACH_TONE(t, t) tones##t[k][y][x] = HALVED(COLUMN, flats##s[k], s, x);
#define UP(s, t)                                                                \
    EACH_TONE(t, s) wides##s[k][y][x] = DOUBLED(COLUMN, tones##t[k], t, x);     \
    EACH_TONE(s, s) blurs##s[k][y][x] = DOUBLED(ROW, wides##s[k], t, y);        \
    EACH_TONE(s, s) bands##s[k][y][x] = tones##s[k][y][x] - blurs##s[k][y][x];  \
    EACH_PIXEL(s, s) PICK(band##s[y][x], bands##s, grey##s)                     \
    EACH_PIXEL(t, s) wide##s[y][x] = DOUBLED(COLUMN, sum##t, t, x);             \
    EACH_PIXEL(s, s) blur##s[y][x] = DOUBLED(ROW, wide##s, t, y);               \
    EACH_PIXEL(s, s) sum##s[y][x] = blur##s[y][x] + band##s[y][x];

#define IMAGE(f, sy, sx) float f[PART(h, sy)][PART(w, sx)]
#define STACK(f, sy, sx) float f[TONES][PART(h, sy)][PART(w, sx)]
#define LEVEL(s) IMAGE(grey##s, s, s), STACK(tones##s, s, s), IMAGE(sum##s, s, s)
#define ARRAYS(s, t)                                                                                  \
    LEVEL(s), IMAGE(flat##s, t, s), STACK(flats##s, t, s), STACK(wides##s, t, s), STACK(blurs##s, s, s), \
        STACK(bands##s, s, s), IMAGE(band##s, s, s), IMAGE(wide##s, t, s), IMAGE(blur##s, s, s)
#define NAMES(s) grey##s, tones##s, sum##s, flat##s, flats##s, wides##s, blurs##s, bands##s, band##s, wide##s, blur##s

void kernel(int h, int w, float alpha, float beta, const float in[3][h][w], float out[3][h][w],
            float curve[2 * LAST + 1], ARRAYS(1, 2), ARRAYS(2, 4), ARRAYS(4, 8), ARRAYS(8, 16), ARRAYS(16, 32),
            ARRAYS(32, 64), ARRAYS(64, 128), ARRAYS(128, 256), ARRAYS(256, 512), LEVEL(512))
{
#pragma mdh temp(curve, NAMES(1), NAMES(2), NAMES(4), NAMES(8), NAMES(16), NAMES(32), NAMES(64), NAMES(128), \
                 NAMES(256), grey512, tones512, sum512)
    {
        for (int i = 0; i <= 2 * LAST; ++i) {
            float gap = (float)(i - LAST) / STEPS;
            curve[i] = alpha * gap * expf(-gap * gap / 2);
        }
        EACH_PIXEL(1, 1) grey1[y][x] = 0.299f * in[0][y][x] + 0.587f * in[1][y][x] + 0.114f * in[2][y][x];
        EACH_TONE(1, 1) {
            float tone = (float)k / (TONES - 1);
            int step = inside((int)(grey1[y][x] * LAST), LAST + 1);
            tones1[k][y][x] = beta * (grey1[y][x] - tone) + tone + curve[LAST + step - STEPS * k];
        }

        DOWN(1, 2) DOWN(2, 4) DOWN(4, 8) DOWN(8, 16) DOWN(16, 32)
        DOWN(32, 64) DOWN(64, 128) DOWN(128, 256) DOWN(256, 512)
        EACH_PIXEL(512, 512) PICK(sum512[y][x], tones512, grey512)
        UP(256, 512) UP(128, 256) UP(64, 128) UP(32, 64)
        UP(16, 32) UP(8, 16) UP(4, 8) UP(2, 4) UP(1, 2)

        OMP(omp parallel for collapse(2))
        for (int c = 0; c < 3; ++c)
            for (int y = 0; y < h; ++y)
                for (int x = 0; x < w; ++x)
                    out[c][y][x] = fminf(fmaxf(in[c][y][x] * (sum1[y][x] + 0.01f) / (grey1[y][x] + 0.01f), 0), 1);
    }
}
