/* Writes under a data-dependent condition, which also protects a division. */
/* expect: optimised */
#include "data.h"

static int a[1000003], b[1000003], q[1000003];

static int divide(int n) {
  int zeros = 0;
#pragma mdh
  for (int i = 0; i < n; i++)
    if (b[i] != 0) q[i] = a[i] / b[i];
    else zeros++;
  return zeros;
}

int main(void) {
  FILL(int, a, -999, 999); FILL(int, b, -3, 3); FILL(int, q, 1, 9);
  FOR_EACH(n, 0, 1, 1000003) {
    printf("%d\n", divide(n));
    SHOW(int, q);
  }
  return 0;
}
