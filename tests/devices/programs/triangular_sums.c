/* Products whose sums differ in range from point to point. */
#include "data.h"

#define LESSER(a, b) ((a) < (b) ? (a) : (b))

/* Both ends move, and some ranges are empty. */
static void banded(int m, int n, int lag, int width, const float A[m][m], const float B[m][n], float C[m][n]) {
#pragma mdh
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      for (int k = i + lag; k < LESSER(i + width, m); k++) C[i][j] += A[i][k] * B[k][j];
}

/* Each row needs the later ones as they were. */
static void in_place(int m, int n, const float L[m][m], float B[m][n]) {
#pragma mdh
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      for (int k = i + 1; k < m; k++) B[i][j] += L[k][i] * B[k][j];
      B[i][j] *= 2;
    }
}

/* Only the lower half of S counts, once as it is and once transposed. */
static void symmetric(int m, int n, const float S[m][m], const float B[m][n], float C[m][n]) {
#pragma mdh
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      float left = 0;
      for (int k = 0; k < i; k++) {
        C[k][j] += B[i][j] * S[i][k];
        left += B[k][j] * S[i][k];
      }
      C[i][j] = 3 * C[i][j] + B[i][j] * S[i][i] + left;
    }
}

int main(void) {
  int m = 204, n = 52;
  float *A = NEW(float, m * m, SMALL), *B = NEW(float, m * n, SMALL), *C = NEW(float, m * n, 0.5f);
  banded(m, n, 3, 150, (void *)A, (void *)B, (void *)C);
  SHOW(C, m * n);
#ifndef INTERPRETED
  banded(m, n, 0, 9, (void *)A, (void *)B, (void *)C);
  symmetric(m, n, (void *)A, (void *)B, (void *)C);
  SHOW(C, m * n);
  in_place(m, n, (void *)A, (void *)B);
#endif
  in_place(7, 5, (void *)A, (void *)B);
  SHOW(B, m * n);
  return 0;
}
