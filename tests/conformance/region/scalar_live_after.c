/* A temporary is read after the region: it holds the last iteration's value, or its old one. */
/* expect: optimised */
#include "data.h"

static int A[1009][1013], B[1009][1013];

static void squares(int m, int n) {
  int t = -77;
#pragma mdh
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      t = A[i][j] + i;
      B[i][j] = t * t;
    }
  printf("%d\n", t);
}

int main(void) {
  FILL(int, A, 0, 999);
  squares(0, 5); squares(5, 0); squares(1, 1); squares(1009, 1013);
  SHOW(int, B);
  return 0;
}
