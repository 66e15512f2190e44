/* temp() gives up the contents after the region, not before: the border keeps the values it came with. */
/* expect: optimised */
#include "../region/data.h"

static int in[509][509], mid[509][509], out[509][509];

int main(void) {
  FILL(int, in, -9, 9); FILL(int, mid, 100, 999);
#pragma mdh temp(mid)
  {
    for (int y = 1; y < 508; y++)
      for (int x = 1; x < 508; x++) mid[y][x] = 2 * in[y][x];
    for (int y = 1; y < 508; y++)
      for (int x = 1; x < 508; x++) out[y][x] = mid[y - 1][x] + mid[y + 1][x] - mid[y][x - 1] * mid[y][x + 1];
  }
  SHOW(int, out);
  return 0;
}
