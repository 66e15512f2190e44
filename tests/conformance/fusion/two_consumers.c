/* One producer feeds two consumers, of which one reads it transposed. */
/* expect: optimised */
#include "../region/data.h"

static float in[509][509], mid[509][509], p[509][509], q[509][509];

static void fork_out(int n) {
#pragma mdh temp(mid)
  {
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) mid[y][x] = in[y][x] * in[y][x] + x;
    for (int y = 1; y < n; y++)
      for (int x = 0; x < n; x++) p[y][x] = mid[y][x] - mid[y - 1][x];
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n - 1; x++) q[y][x] = mid[x + 1][y] + p[y][x];
  }
}

int main(void) {
  FILL(float, in, -9, 9);
  FOR_EACH(n, 0, 1, 509) {
    fork_out(n);
    SHOW(float, p); SHOW(float, q);
  }
  return 0;
}
