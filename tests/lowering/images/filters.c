/* Image code as people write it, with the default schedules. */
#include "driver.h"

#define PIXELS _Pragma("mdh") for (int y = 0; y < h; ++y) for (int x = 0; x < w; ++x)

static inline int clamp(int v, int low, int high) { return v < low ? low : v > high ? high : v; }

void mean(int h, int w, const uint8_t in[h][w][3], uint8_t out[h][w][3])
{
    PIXELS for (int c = 0; c < 3; ++c) {
        int sum = 0;
        for (int i = -1; i <= 1; ++i)
            for (int j = -1; j <= 1; ++j)
                sum += in[clamp(y + i, 0, h - 1)][clamp(x + j, 0, w - 1)][c];
        out[y][x][c] = sum / 9;
    }
}

void convolve(int h, int w, const int8_t in[h + 2][w + 2], const int8_t weight[3][3], int out[h][w])
{
    PIXELS {
        out[y][x] = 0;
        for (int i = 0; i < 3; ++i)
            for (int j = 0; j < 3; ++j)
                out[y][x] += in[y + i][x + j] * weight[i][j];
    }
}

void recolour(int h, int w, const uint8_t in[h][w][3], const int16_t m[3][3], uint8_t out[h][w][3])
{
    PIXELS for (int c = 0; c < 3; ++c)
        out[y][x][c] = clamp((m[c][0] * in[y][x][0] + m[c][1] * in[y][x][1] + m[c][2] * in[y][x][2]) >> 8, 0, 255);
}

void blend(int h, int w, const uint8_t a[h][w], const uint8_t b[h][w], const uint8_t t[h][w], uint8_t out[h][w])
{
    PIXELS out[y][x] = (a[y][x] * t[y][x] + (255 - t[y][x]) * b[y][x] + 127) / 255;
}

enum { CENTRE = 2 };
static const int across[][3] = {{-1, 0, 1}, {-CENTRE, 0, CENTRE}, {-1, [2] = 1}};
int changeable[3] = {1, 2, 1};

void edges(int h, int w, const int8_t in[h + 2][w + 2], uint8_t out[h][w])
{
    const signed char down[3][3] = {-1, -2, -1, [2] = {1, 258, 1}};
    PIXELS {
        int gx = 0, gy = 0;
        for (int i = 0; i < 3; ++i)
            for (int j = 0; j < 3; ++j) {
                gx += across[i][j] * in[y + i][x + j];
                gy += down[i][j] * in[y + i][x + j];
            }
        out[y][x] = clamp(abs(gx) + abs(gy), 0, 255) ^ changeable[1];
    }
}

void median(int h, int w, const int8_t in[h + 2][w + 2], uint8_t out[h][w])
{
    PIXELS {
        int8_t v[5];
        for (int i = 0; i < 5; ++i)
            v[i] = in[y + i / 2][x + i % 2];
        for (int i = 0; i < 3; ++i)
            for (int j = i + 1; j < 5; ++j)
                if (v[j] < v[i]) {
                    int8_t least = v[j];
                    v[j] = v[i], v[i] = least;
                }
        out[y][x] += v[2];
    }
}

long difference(int h, int w, const uint8_t a[h][w], const uint8_t b[h][w])
{
    int total = 0;
    PIXELS total += abs(a[y][x] - b[y][x]);
    return total;
}

static void run(const int *sizes)
{
    int h = sizes[0], w = sizes[1];
    ARRAY(uint8_t, colour, 3 * h * w, 255, NATURAL);
    ARRAY(uint8_t, smooth, 3 * h * w, 255, NATURAL);
    ARRAY(uint8_t, tinted, 3 * h * w, 255, NATURAL);
    ARRAY(uint8_t, grey, h * w, 255, NATURAL);
    ARRAY(int8_t, padded, (h + 2) * (w + 2), 128, WHOLE);
    ARRAY(int8_t, weight, 9, 128, WHOLE);
    ARRAY(int16_t, matrix, 9, 300, WHOLE);
    ARRAY(int, sums, h * w, 9, WHOLE);
    mean(h, w, (void *)colour, (void *)smooth);
    convolve(h, w, (void *)padded, (void *)weight, (void *)sums);
    recolour(h, w, (void *)colour, (void *)matrix, (void *)tinted);
    blend(h, w, (void *)colour, (void *)smooth, (void *)tinted, (void *)grey);
    DIGEST(grey);
    changeable[1] = h;
    edges(h, w, (void *)padded, (void *)grey);
    median(h, w, (void *)padded, (void *)grey);
    printf(" %ld", difference(h, w, (void *)colour, (void *)grey));
    DIGEST(smooth); DIGEST(sums); DIGEST(tinted); DIGEST(grey);
}

static const int runs[][2] = {{1, 1}, {3, 15}, {2, 34}, {5, 64}, {200, 333}};
MAIN(runs)
