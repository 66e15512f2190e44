/* A store in the body overwrites the loop's bound through a pointer. */
/* expect: correct */
#include "data.h"

static int x[1000003];

static void clear(int *v, const int *count) {
#pragma mdh
  for (int i = 0; i < *count; i++) v[i] = i % 100;
}

int main(void) {
  int n = 1000003;
  clear(x, &n); SHOW(int, x);
  FILL(int, x, 500, 900);
  x[1234] = 1000003;
  clear(x, &x[1234]); SHOW(int, x);
  return 0;
}
