/* Products over a triangle, and those that update the array which holds their operands. */
#include "data.h"

static void lower(int n, int p, const float A[n][p], float C[n][n]) {
#pragma mdh
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) {
      float sum = 0;
      for (int k = 0; k < p; k++) sum += A[i][k] * A[j][k];
      C[i][j] = 2 * sum + C[i][j];
    }
}

/* The last row of B is never read, and does not exist. */
static void upper(int n, int p, const float A[p][n], const float B[n - 1][p], float C[n][n]) {
#pragma mdh
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++)
      for (int k = 0; k < p; k++) C[i][j] += B[i][k] * A[k][j];
}

static void trailing(int n, int done, float A[n][n]) {
#pragma mdh
  for (int i = done; i < n; i++)
    for (int j = done; j < n; j++)
      for (int k = 0; k < done; k++) A[i][j] -= A[i][k] * A[k][j];
}

int main(void) {
  int n = 141, p = 110;
  float *A = NEW(float, n * p, SMALL), *B = NEW(float, (n - 1) * p, SMALL), *C = NEW(float, n * n, 0.5f);
  lower(n, p, (void *)A, (void *)C);
  SHOW(C, n * n);
#ifndef INTERPRETED
  upper(n, p, (void *)A, (void *)B, (void *)C);
  SHOW(C, n * n);
#endif
  float *whole = NEW(float, (n + p) * (n + p), SMALL + 0.5f);
  trailing(n + p, p, (void *)whole);
  SHOW(whole, (n + p) * (n + p));
  return 0;
}
