/* Tiles whose axes several loops share, several free loops on a side, and work around the sum. */
#include "data.h"

static void layer(int outs, int ins, int h, int w, const float image[ins][h + 2][w + 2],
                  const float filter[outs][ins][3][3], const float *bias, const float *scale, float out[outs][h][w]) {
#pragma mdh
  for (int k = 0; k < outs; k++)
    for (int p = 0; p < h; p++)
      for (int q = 0; q < w; q++) {
        float sum = bias[k], own = scale[k];
        for (int c = 0; c < ins; c++)
          for (int r = 0; r < 3; r++)
            for (int s = 0; s < 3; s++) sum += (image[c][p + r][q + s] + own) * filter[k][c][r][s];
        out[k][p][q] = sum > 0 ? sum : 0.5f;
      }
}

static void padded(int outs, int ins, int h, int w, const float image[ins][h][w], const float filter[outs][ins][3][3],
                   float out[outs][h][w]) {
#pragma mdh
  for (int k = 0; k < outs; k++)
    for (int p = 0; p < h; p++)
      for (int q = 0; q < w; q++)
        for (int c = 0; c < ins; c++)
          for (int r = 0; r < 3; r++)
            for (int s = 0; s < 3; s++)
              if (p + r >= 1 && p + r <= h && q + s >= 1 && q + s <= w)
                out[k][p][q] += image[c][p + r - 1][q + s - 1] * filter[k][c][r][s];
}

static void strided(int outs, int ins, int taps, int n, const int *x, const int *w, int *y) {
#pragma mdh
  for (int k = 0; k < outs; k++)
    for (int i = 0; i < n; i++)
      for (int c = 0; c < ins; c++)
        for (int t = 0; t < taps; t++) y[k * n + i] += x[c * (2 * n + taps) + 2 * i + t] * w[(k * ins + c) * taps + t];
}

static void blur(int h, int w, const float image[h][w], const float filter[5][5], float out[h - 4][w - 4]) {
#pragma mdh
  for (int y = 0; y < h - 4; y++)
    for (int x = 0; x < w - 4; x++) {
      float sum = 0.5f;
      for (int r = 0; r < 5; r++)
        for (int s = 0; s < 5; s++) sum += image[y + r][x + s] * filter[r][s];
      out[y][x] = sum;
    }
}

int main(void) {
  static const int sizes[][4] = {
#ifndef INTERPRETED /* by Oclgrind, which is slow */
      {35, 19, 11, 37},
#endif
      {3, 20, 2, 5}, {2, 1, 19, 70}};
  for (int s = 0; s < COUNT(sizes); s++) {
    int outs = sizes[s][0], ins = sizes[s][1], h = sizes[s][2], w = sizes[s][3], n = h * w;
    float *image = NEW(float, ins * (h + 2) * (w + 2), SMALL), *filter = NEW(float, outs * ins * 9 + 25, SMALL);
    float *bias = NEW(float, outs, SMALL), *scale = NEW(float, outs, SMALL), *out = NEW(float, outs * n, 9);
    layer(outs, ins, h, w, (void *)image, (void *)filter, bias, scale, (void *)out);
    SHOW(out, outs * n);
    padded(outs, ins, h, w, (void *)image, (void *)filter, (void *)out);
    SHOW(out, outs * n);
    blur(h + 2, w + 2, (void *)image, (void *)filter, (void *)out);
    SHOW(out, outs * n);
    int *x = NEW(int, ins * (2 * n + 19), SMALL), *taps = NEW(int, outs * ins * 19, SMALL), *y = NEW(int, outs * n, 1);
    strided(outs, ins, 19, n, x, taps, y);
    SHOW(y, outs * n);
  }
  return 0;
}
