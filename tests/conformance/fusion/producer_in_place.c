/* The producer updates its array in place; recomputing it for a halo would apply it twice. */
/* expect: optimised */
#include "../region/data.h"

static int A[353][359], K[3][3], out[353][359];
static inline int quantise(int v) { return v / 3 + 1; }

static void pipeline(int h, int w) {
#pragma mdh
  {
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) A[y][x] = quantise(A[y][x]);
#pragma mdh ( , , +:out[y][x], +:out[y][x])
    for (int y = 0; y < h - 2; y++)
      for (int x = 0; x < w - 2; x++)
        for (int r = 0; r < 3; r++)
          for (int c = 0; c < 3; c++) out[y][x] += A[y + r][x + c] * K[r][c];
  }
}

int main(void) {
  FILL(int, A, -999, 999); FILL(int, K, 1, 5);
  FOR_EACH(n, 0, 1, 3, 353) {
    pipeline(n, n + 6);
    SHOW(int, A); SHOW(int, out);
  }
  return 0;
}
