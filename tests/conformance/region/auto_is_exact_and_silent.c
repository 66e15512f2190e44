/* Unmarked nests are optimised without regrouping; those that cannot be are left alone without a word. */
/* expect: optimised */
/* expect: silent */
/* offload: no, unmarked nests may stay on the host */
/* flags: --mdh-auto */
#include "data.h"

enum { N = 211 };
static float A[N][N], B[N][N], C[N][N];

int main(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) A[i][j] = 1.0f / (i + 2 * j + 1), B[i][j] = (i - j) / 7.0f;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++) C[i][j] += A[i][k] * B[k][j];
  for (int i = 0; i < N; i++) {
    if (i > 3) break;
    printf("%a\n", C[i][i]);
  }
  SHOW(unsigned char, C);
  return 0;
}
