/* The intermediate is no temp(): all of it is written, even the part that the consumer does not need. */
/* expect: optimised */
#include "../region/data.h"

static int in[509][521], out[509][521];

int main(void) {
  static int mid[509][521];
  FILL(int, in, -9, 9);
#pragma mdh
  {
    for (int y = 0; y < 509; y++)
      for (int x = 0; x < 521; x++) mid[y][x] = in[y][x] * 7 - x;
    for (int y = 0; y < 500; y++)
      for (int x = 0; x < 499; x++) out[y][x] = mid[y + 1][x] - mid[y][x + 1];
  }
  SHOW(int, mid); SHOW(int, out);
  return 0;
}
