/* With exact, inexact data give the same bits: no regrouping, and no fusing even where the processor could. */
/* expect: optimised */
/* distribute: no, a sum that may not be regrouped */
/* flags: -march=native */
#include "data.h"

enum { N = 107 };
static float A[N][N], B[N][N], C[N][N];

int main(void) {
  float trace = 0;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) A[i][j] = 1.0f / (i + 2 * j + 1), B[i][j] = (i - j) / 7.0f;
#pragma mdh exact
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      for (int k = 0; k < N; k++) C[i][j] += 0.3f * A[i][k] * B[k][j];
      trace += C[i][j];
    }
  printf("%a %a %a\n", trace, C[5][77], C[N - 1][N - 1]);
  SHOW(unsigned char, C);
  return 0;
}
