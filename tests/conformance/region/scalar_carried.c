/* A scalar carries a value between iterations, and the running sum is read: neither is private or a plain reduction. */
/* expect: correct */
#include "data.h"

static unsigned A[1009][1013], B[1009][1013];

static void deltas(int m, int n) {
  unsigned previous = 9, sum = 1;
#pragma mdh
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      B[i][j] = A[i][j] - previous + sum;
      previous = A[i][j];
      sum += A[i][j];
    }
  printf("%u %u\n", previous, sum);
}

int main(void) {
  FILL(unsigned, A, 0, 99);
  deltas(0, 5); deltas(1, 1); deltas(1009, 1013);
  SHOW(unsigned, B);
  return 0;
}
