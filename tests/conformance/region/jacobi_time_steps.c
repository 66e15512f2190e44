/* A time-stepped stencil over two arrays. */
/* expect: optimised */
#include "data.h"

static double A[263][263], B[263][263];

static void jacobi(int steps, int n) {
#pragma mdh
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) B[i][j] = 0.25 * (A[i - 1][j] + A[i + 1][j] + A[i][j - 1] + A[i][j + 1]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) A[i][j] = 0.25 * (B[i - 1][j] + B[i + 1][j] + B[i][j - 1] + B[i][j + 1]);
  }
}

int main(void) {
  FOR_EACH(n, 0, 1, 3, 263) {
    FILL(double, A, 0, 15); FILL(double, B, 0, 15);
    jacobi(0, n); jacobi(9, n);
    SHOW(double, A); SHOW(double, B);
  }
  return 0;
}
