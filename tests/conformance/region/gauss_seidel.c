/* An in-place stencil: every loop carries a dependence, diagonal ones included. */
/* expect: optimised */
/* distribute: no, every loop carries a dependence */
#include "data.h"

static unsigned A[257][257];

static void seidel(int steps, int n) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        A[i][j] = A[i - 1][j + 1] + A[i][j - 1] * 3 + A[i][j] + A[i][j + 1] + (A[i + 1][j - 1] >> 1);
#pragma endscop
}

int main(void) {
  FILL(unsigned, A, 0, 99);
  FOR_EACH(n, 0, 1, 3, 257) {
    seidel(17, n);
    SHOW(unsigned, A);
  }
  return 0;
}
