/* One stage feeds nothing; a scalar that it sums is still needed. */
/* expect: optimised */
#include "../region/data.h"

static int in[509][521], unused[509][521], mid[509][521], out[509][521];

static long pipeline(int n) {
  long sum = 0;
#pragma mdh temp(unused, mid)
  {
    for (int y = 0; y < n; y++)
      for (int x = 0; x < 521; x++) mid[y][x] = in[y][x] + y;
    for (int y = 0; y < n; y++)
      for (int x = 0; x < 521; x++) { unused[y][x] = mid[y][x] * 5; sum += in[y][x]; }
    for (int y = 0; y < n; y++)
      for (int x = 1; x < 521; x++) out[y][x] = mid[y][x] * mid[y][x - 1];
  }
  return sum;
}

int main(void) {
  FILL(int, in, 0, 99);
  FOR_EACH(n, 0, 1, 509) {
    printf("%ld\n", pipeline(n));
    SHOW(int, out);
  }
  return 0;
}
