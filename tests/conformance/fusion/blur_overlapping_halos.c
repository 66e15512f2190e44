/* A separable blur through a temp() array: neighbouring tiles need the same intermediate rows. */
/* expect: optimised */
#include "../region/data.h"

static float in[523][521], across[523][521], out[523][521];

static void blur(int h, int w) {
#pragma mdh temp(across)
  {
    for (int y = 0; y < h; y++)
      for (int x = 1; x < w - 1; x++) across[y][x] = in[y][x - 1] + 2 * in[y][x] + in[y][x + 1];
    for (int y = 2; y < h - 2; y++)
      for (int x = 1; x < w - 1; x++) out[y][x] = across[y - 2][x] + 3 * across[y][x] + across[y + 2][x];
  }
}

int main(void) {
  FILL(float, in, 0, 255);
  FOR_EACH(n, 0, 1, 3, 521) {
    blur(n + 2, n);
    SHOW(float, out);
  }
  return 0;
}
