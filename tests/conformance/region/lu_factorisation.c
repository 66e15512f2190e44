/* In-place LU. The matrix is a product of integer factors with unit diagonals, so every step is exact. */
/* expect: optimised */
#include "data.h"

enum { N = 151 };
static double F[N][N], A[N][N];

static void lu(int n) {
#pragma mdh
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      A[i][k] /= A[k][k];
      for (int j = k + 1; j < n; j++) A[i][j] -= A[i][k] * A[k][j];
    }
}

int main(void) {
  FILL(double, F, -2, 2);
  for (int i = 0; i < N; i++) F[i][i] = 1;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k <= i && k <= j; k++) A[i][j] += F[i][k] * F[k][j];
  lu(0); lu(1); lu(N);
  SHOW(double, A);
  return 0;
}
