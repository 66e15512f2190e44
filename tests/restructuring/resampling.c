/* Stages that change an image's size, on arrays with no byte to spare. The floats are such that no sum rounds. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EACH(rows, columns) for (int y = 0; y < (rows); y++) for (int x = 0; x < (columns); x++)
static inline int inside(int i, int n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }
static inline int mirrored(int i, int n) { return i < 0 ? -i - 1 : i >= n ? 2 * n - 1 - i : i; }
static inline float mix(float a, float b, float t) { return a + t * (b - a); }

#define COLUMN(j) (a[inside(2 * y - 1, h)][j] + 3 * a[2 * y][j] + a[inside(2 * y + 1, h)][j])
static void halved(int h, int w, float a[h][w], float b[(h + 1) / 2][(w + 1) / 2]) {
#pragma mdh
    EACH((h + 1) / 2, (w + 1) / 2)
        b[y][x] = COLUMN(inside(2 * x - 1, w)) + 3 * COLUMN(2 * x) + 5 * COLUMN(inside(2 * x + 1, w))
                  + 7 * COLUMN(inside(2 * x + 2, w));
}

#define BETWEEN(j) mix(a[inside((y + 1) / 2 - 1, h)][j], a[inside((y + 1) / 2, h)][j], y % 2 ? 0.25f : 0.75f)
static void doubled(int h, int w, float a[h][w], float b[2 * h][2 * w - 1]) {
#pragma mdh
    EACH(2 * h, 2 * w - 1)
        b[y][x] += mix(BETWEEN(inside((x + 1) / 2 - 1, w)), BETWEEN(inside((x + 1) / 2, w)), x % 2 ? 0.25f : 0.75f);
}

static void tripled(int n, const uint8_t *restrict a, uint8_t *restrict b) {
#pragma mdh
    for (int x = 1; x < 3 * n - 1; x++)
        b[x] = x % 3 == 1 ? a[x / 3] : (a[x / 3] + a[inside(x / 3 + 1, n)] + x % 3) >> 1;
}

static inline int energy(const uint8_t *p) { int e = 5 * p[0] - p[1] * p[2] / 16; return e * e % 251; }
static void edge_energy(int h, int w, uint8_t a[h][w][3], int b[h][w]) {
#pragma mdh
    EACH(h, w) {
        int here = energy(a[y][mirrored(x - 1, w)]), left = here, right = energy(a[y][mirrored(x + 1, w)]);
        left += here * here;
        here = energy(a[y][x]);
        if (left > here)
            here = 3 * right;
        b[y][x] = left - 2 * here + right;
    }
}

static void pooled(int h, int w, int16_t a[h][w], int16_t b[h][(w + 1) / 2]) {
#pragma mdh
    EACH(h, (w + 1) / 2) {
        int16_t left = a[y][inside(2 * x - 1, w)], right = a[y][inside(2 * x + 1, w)];
        b[y][x] = (left > right ? left : right) - a[y][2 * x];
    }
}

static void blurred(int h, int w, uint8_t a[h][w][3], uint8_t b[h][w][3]) {
#pragma mdh
    EACH(h, w)
        for (int c = 0; c < 3; c++)
            b[y][x][c] = (a[y][inside(x - 1, w)][c] + 2 * a[y][x][c] + a[y][inside(x + 2, w)][c]) >> 2;
}

static void binned(int n, float a[n][13][2], float b[n][9][2]) {
#pragma mdh
    for (int j = 0; j < n; j++)
        for (int z = 0; z < 9; z++)
            for (int c = 0; c < 2; c++)
                b[j][z][c] = a[j][z][c] + 2 * a[j][z + 4][c];
}

static void sliced(int h, int w, float a[h][w], float grid[h / 8 + 2][w / 8 + 3][9][2], float b[h][w]) {
#pragma mdh
    EACH(h, w) {
        int i = y / 8, j = (x + 4) / 8, z = (int)(a[y][x] / 32);
        float ty = y % 8 / 8.f, tx = (x + 4) % 8 / 8.f, ends[2];
        for (int c = 0; c < 2; c++)
            ends[c] = mix(mix(grid[i][j][z][c], grid[i + 1][j][z][c], ty),
                          mix(grid[i][j + 1][z][c], grid[i + 1][j + 1][z][c], ty), tx)
                      - mix(grid[i][j][z + 1][c], grid[i + 1][j][z + 1][c], ty);
        b[y][x] = ends[0] + 2 * ends[1];
    }
}

static void looked_up(int n, uint8_t key[n], float table[257], double wide[257], float b[n], double c[n]) {
#pragma mdh schedule(vectorize(k); vectorize(k2))
    {
        for (int k = 0; k < n; k++)
            b[k] = table[key[k]] - 2 * table[key[k] + 1];
        for (int k = 0; k < n; k++)
            c[k] = wide[key[k]] - 2 * wide[key[k] + 1];
    }
}

static void coloured(int h, int w, uint8_t luma[h][w], uint8_t tint[h][(w + 1) / 2], uint8_t b[h][w][3]) {
#pragma mdh
    EACH(h, w)
        for (int c = 0; c < 3; c++)
            b[y][x][c] = (3 * luma[y][x] + c * tint[y][x / 2]) >> 2;
}

static void shrunk(int h, int w, float a[h][2 * w][4], float b[h][w][4]) {
#pragma mdh
    EACH(h, w)
        for (int c = 0; c < 4; c++)
            b[y][x][c] = a[y][2 * x][c] + 3 * a[y][2 * x + 1][c];
}

static void shrunk_bytes(int n, uint8_t a[2 * n][3], uint8_t b[n][3]) {
#pragma mdh
    for (int x = 0; x < n; x++)
        for (int c = 0; c < 3; c++)
            b[x][c] = (a[2 * x][c] + 3 * a[2 * x + 1][c] + 2) >> 2;
}

static void stretched(int n, const float *a, float *b) {
#pragma mdh
    for (int x = 0; x < n; x++) {
        int j = (int)(x * 0.75f);
        b[x] = (int)mix(a[j], a[j + 1], x * 0.75f - j);
    }
}

static unsigned state = 1, hash;
static struct { unsigned char *bytes; size_t size; } arrays[32];
static int count;

#define NEW(type, length)                                       \
    ({                                                          \
        type *fresh = malloc(sizeof(type) * (length));          \
        for (int k = 0; k < (length); k++)                      \
            fresh[k] = (state = state * 69069 + 1) >> 24;       \
        arrays[count].bytes = (void *)fresh;                    \
        arrays[count++].size = sizeof(type) * (length);         \
        (void *)fresh;                                          \
    })

static void show(const char *name, int h, int w) {
    for (hash = 0; count; free(arrays[--count].bytes))
        for (size_t k = 0; k < arrays[count - 1].size; k++)
            hash = hash * 31 + arrays[count - 1].bytes[k];
    printf("%s %d x %d: %x\n", name, h, w, hash);
}

#define RUN(stage, ...) stage(__VA_ARGS__), show(#stage, h, w)

int main(void) {
    static const int widths[] = {1, 2, 3, 4, 5, 8, 9, 10, 11, 17, 18, 19, 20, 33, 34, 35, 67, 130, 1026, 1029, 2307};
    for (int size = 0; size < (int)(sizeof widths / sizeof *widths); size++) {
        int w = widths[size], h = w > 1000 ? 70 : 1 + size % 4;
        RUN(halved, h, w, NEW(float, h * w), NEW(float, (h + 1) / 2 * ((w + 1) / 2)));
        RUN(doubled, h, w, NEW(float, h * w), NEW(float, 2 * h * (2 * w - 1)));
        RUN(tripled, h * w, NEW(uint8_t, h * w), NEW(uint8_t, 3 * h * w));
        RUN(edge_energy, h, w, NEW(uint8_t, 3 * h * w), NEW(int, h * w));
        RUN(pooled, h, w, NEW(int16_t, h * w), NEW(int16_t, h * ((w + 1) / 2)));
        RUN(blurred, h, w, NEW(uint8_t, 3 * h * w), NEW(uint8_t, 3 * h * w));
        RUN(binned, w, NEW(float, 26 * w), NEW(float, 18 * w));
        RUN(sliced, h, w, NEW(float, h * w), NEW(float, 18 * (h / 8 + 2) * (w / 8 + 3)), NEW(float, h * w));
        RUN(coloured, h, w, NEW(uint8_t, h * w), NEW(uint8_t, h * ((w + 1) / 2)), NEW(uint8_t, 3 * h * w));
        RUN(shrunk, h, w, NEW(float, 8 * h * w), NEW(float, 4 * h * w));
        RUN(shrunk_bytes, w, NEW(uint8_t, 6 * w), NEW(uint8_t, 3 * w));
        RUN(stretched, w, NEW(float, 3 * (w - 1) / 4 + 2), NEW(float, w));
        float *both = NEW(float, w + 2);
        RUN(stretched, w, both, both + 2);
        RUN(looked_up, w, NEW(uint8_t, w), NEW(float, 257), NEW(double, 257), NEW(float, w), NEW(double, w));
    }
    return 0;
}
