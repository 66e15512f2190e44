/* Subscripts wrap round with % and select a time plane with t % 2. */
/* expect: optimised */
#include "data.h"

enum { N = 211 };
static unsigned U[2][N][N];

static void torus(int steps) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++)
        U[(t + 1) % 2][i][j] = U[t % 2][(i + N - 1) % N][j] + 3 * U[t % 2][(i + 1) % N][j] + U[t % 2][i][(j + 1) % N];
#pragma endscop
}

int main(void) {
  FILL(unsigned, U, 0, 99);
  FOR_EACH(n, 0, 1, 23) {
    torus(n);
    SHOW(unsigned, U);
  }
  return 0;
}
