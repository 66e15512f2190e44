/* Two sweeps differ only in a parity condition, which must not be lost. */
/* expect: optimised */
#include "data.h"

static unsigned A[301][301];

static void relax(int steps, int n) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int colour = 0; colour < 2; colour++)
      for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
          if ((i + j) % 2 == colour) A[i][j] += A[i - 1][j] ^ (A[i + 1][j] + A[i][j - 1] - A[i][j + 1]);
#pragma endscop
}

int main(void) {
  FILL(unsigned, A, 0, 99);
  FOR_EACH(n, 0, 3, 301) {
    relax(7, n);
    SHOW(unsigned, A);
  }
  return 0;
}
