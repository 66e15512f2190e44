/* An indirect store with repeated indices: the last writer wins. */
/* expect: correct */
#include "data.h"

static int where[1000003], out[1009];

static void scatter(int n) {
#pragma mdh
  for (int i = 0; i < n; i++) out[where[i]] = i;
}

int main(void) {
  FILL(int, where, 0, 1008);
  FOR_EACH(n, 0, 1, 1000003) {
    scatter(n);
    SHOW(int, out);
  }
  return 0;
}
