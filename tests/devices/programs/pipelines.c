/* Pipelines whose intermediates pass through local memory, on images from one pixel to several tiles. */
#include "data.h"

#define EACH(rows, columns) for (int y = 0; y < (rows); y++) for (int x = 0; x < (columns); x++)

static inline int clamp(int v, int n) { return v < 0 ? 0 : v >= n ? n - 1 : v; }
static inline int mirror(int v, int n) { return clamp(v < 0 ? -v : v >= n ? 2 * n - 2 - v : v, n); }

static void filters(int h, int w) {
  int (*in)[h + 4][w + 4] = (void *)NEW(int, 2 * (h + 4) * (w + 4), SMALL), *tap = NEW(int, 5, SMALL);
  int (*across)[h + 4][w] = (void *)NEW(int, 2 * (h + 4) * w, 7), (*blur)[h][w] = (void *)NEW(int, 2 * h * w, 7);
  int (*out)[h][w] = (void *)NEW(int, 2 * h * w, 7);
#pragma mdh temp(across, blur)
  {
    for (int p = 0; p < 2; p++) EACH(h + 4, w) across[p][y][x] = x;
    for (int p = 0; p < 2; p++) EACH(h + 4, w) for (int k = 0; k < 5; k++) across[p][y][x] += tap[k] * in[p][y][x + k];
    for (int p = 0; p < 2; p++) EACH(h, w) {
      int sum = 0;
      for (int k = 0; k < 5; k++) sum += tap[k] * across[p][y + k][x];
      blur[p][y][x] = sum;
    }
    for (int p = 0; p < 2; p++) EACH(h, w) out[p][y][x] = 9 * in[p][y + 2][x + 2] - blur[p][y][x];
  }
  SHOW(out, 2);
}

static void resampling(int h, int w) {
  short (*in)[2 * w] = (void *)NEW(short, 4 * h * w, SMALL), (*flat)[w] = (void *)NEW(short, 2 * h * w, 7);
  short (*low)[w] = (void *)NEW(short, h * w, 7), (*out)[2 * w] = (void *)NEW(short, 4 * h * w, 7);
#pragma mdh temp(flat, low)
  {
    EACH(2 * h, w) flat[y][x] = in[y][clamp(2 * x - 1, 2 * w)] + 3 * in[y][2 * x] + 5 * in[y][2 * x + 1];
    EACH(h, w) low[y][x] = flat[clamp(2 * y - 1, 2 * h)][x] + 3 * flat[2 * y][x] + flat[2 * y + 1][x] * flat[2 * y][x];
    EACH(2 * h, 2 * w) out[y][x] = in[y][x] - low[y / 2][clamp((x + 1) / 2, w)] - 2 * low[clamp((y + 1) / 2, h)][x / 2];
  }
  SHOW(out, 2 * h);
}

struct pixel { float level; short tag; };

static void turning(int h, int w) {
  float (*in)[w + 1] = (void *)NEW(float, h * (w + 1), SMALL), (*out)[h] = (void *)NEW(float, w * h, 7);
  struct pixel (*mid)[w] = calloc(h, sizeof *mid);
#pragma mdh temp(mid)
  {
    EACH(h, w) mid[y][x].level = in[y][x] * in[y][x + 1] + y, mid[y][x].tag = in[y][x] * 4 + x;
    EACH(w, h) out[y][x] = mid[mirror(x - 2, h)][y].level - mid[mirror(x + 1, h)][y].level * mid[x][clamp(y + 1, w)].tag;
  }
  SHOW(out, w);
}

static void stepping(int h, int w) {
  unsigned (*u)[w][3] = (void *)NEW(unsigned, h * w * 3, SMALL), (*v)[w][3] = (void *)NEW(unsigned, h * w * 3, 7);
  unsigned (*flux)[w][3] = (void *)NEW(unsigned, h * w * 3, 7), total = 1;
#pragma mdh temp(flux)
  for (int t = 0; t < 2; t++) {
    EACH(h, w) for (int c = 0; c < 3; c++) flux[y][x][c] = u[y][x][c] * u[y][clamp(x + 1, w)][2 - c] / 3 + total + t;
    EACH(h, w) for (int c = 0; c < 3; c++) v[y][x][c] = flux[y][x][c] + (y ? 3 * flux[y - 1][x][0] : 1);
    EACH(h, w) for (int c = 0; c < 3; c++) u[y][x][c] ^= v[h - 1 - y][x][c], total += v[y][x][c];
  }
  SHOW(u, h), SHOW(v, h), printf("%u\n", total);
}

int main(void) {
  static const int sizes[][2] = {{1, 1}, {2, 3}, {33, 1}, {35, 67},
#ifndef INTERPRETED
                                 {64, 128}, {131, 300}
#endif
  };
  for (int n = 0; n < COUNT(sizes); n++) {
    int h = sizes[n][0], w = sizes[n][1];
    filters(h, w), resampling(h, w), turning(h, w), stepping(h, w);
  }
}
