/* An int accumulator of fractional terms truncates at each step, so the sum may not be regrouped. */
/* expect: correct */
#include "data.h"

static float x[1000003];

static int drift(int n) {
  int s = 0;
#pragma mdh
  for (int i = 0; i < n; i++) s += x[i] * 0.25f;
  return s;
}

int main(void) {
  FILL(float, x, -9, 9);
  for (int i = 0; i < 1000003; i += 1000) x[i] = 400;
  printf("%d %d %d\n", drift(0), drift(1), drift(1000003));
  return 0;
}
