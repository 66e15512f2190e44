/* An imperfect nest: a scalar is summed in the innermost loop while earlier rows are updated. */
/* expect: optimised */
#include "data.h"

static double A[113][113], B[113][127], C[113][127];

static void symm(int m, int n) {
  int i, j, k;
  double t;
#pragma scop
  for (i = 0; i < m; i++)
    for (j = 0; j < n; j++) {
      t = 0;
      for (k = 0; k < i; k++) {
        C[k][j] += B[i][j] * A[i][k];
        t += B[k][j] * A[i][k];
      }
      C[i][j] = 2 * C[i][j] + B[i][j] * A[i][i] + t;
    }
#pragma endscop
}

int main(void) {
  FILL(double, A, -3, 3); FILL(double, B, -3, 3); FILL(double, C, -3, 3);
  FOR_EACH(n, 0, 1, 113) {
    symm(n, n + 14);
    SHOW(double, C);
  }
  return 0;
}
