/* An LSTM-like wavefront: each cell needs the layer below and the previous time step. */
/* expect: optimised */
#include "data.h"

enum { L = 5, T = 41, H = 53 };
static int W[L][H][H], R[L][H][H], h[L + 1][T + 1][H];

static void forward(int layers, int steps) {
#pragma mdh
  for (int l = 1; l <= layers; l++)
    for (int t = 1; t <= steps; t++)
      for (int i = 0; i < H; i++) {
        int gate = 0;
        for (int k = 0; k < H; k++) gate += W[l - 1][i][k] * h[l - 1][t][k] + R[l - 1][i][k] * h[l][t - 1][k];
        h[l][t][i] = gate % 17;
      }
}

int main(void) {
  FILL(int, W, -3, 3); FILL(int, R, -3, 3); FILL(int, h, -9, 9);
  forward(0, T); forward(1, 1); SHOW(int, h);
  forward(L, T); SHOW(int, h);
  return 0;
}
