/* One pyramid level: the intermediate has half the resolution. */
/* expect: optimised */
#include "../region/data.h"

static int in[526][526], low[263][263], out[526][526];

static void detail(int n) {
#pragma mdh temp(low)
  {
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) low[y][x] = in[2 * y][2 * x] + in[2 * y + 1][2 * x] + in[2 * y][2 * x + 1];
    for (int y = 0; y < 2 * n - 1; y++)
      for (int x = 0; x < 2 * n - 1; x++) out[y][x] = 6 * in[y][x] - low[y / 2][(x + 1) / 2] - low[(y + 1) / 2][x / 2];
  }
}

int main(void) {
  FILL(int, in, 0, 255);
  FOR_EACH(n, 0, 1, 263) {
    detail(n);
    SHOW(int, out);
  }
  return 0;
}
