/* The time loop swaps two pointers, which are read after the region. */
/* expect: optimised */
#include "data.h"

static unsigned a[30011], b[30011];

static unsigned *diffuse(int steps, int n, unsigned *cur, unsigned *next) {
#pragma mdh
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++) next[i] = cur[i - 1] + 3 * cur[i] + cur[i + 1];
    unsigned *old = cur;
    cur = next;
    next = old;
  }
  return cur;
}

int main(void) {
  FILL(unsigned, a, 0, 99); FILL(unsigned, b, 0, 99);
  FOR_EACH(n, 0, 1, 36, 37) {
    printf("%d\n", diffuse(n, 30011, a, b) == a);
    SHOW(unsigned, a); SHOW(unsigned, b);
  }
  return 0;
}
