/* An indirect update with many collisions, into bins that do not start at zero. */
/* expect: optimised */
#include "data.h"

static unsigned char pixels[1009][1013];
static int bins[256];

static void count(int n) {
#pragma mdh
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 1013; j++) bins[pixels[i][j]]++;
}

int main(void) {
  FILL(unsigned char, pixels, 250, 255);
  bins[3] = bins[255] = 7;
  FOR_EACH(n, 0, 1, 1009) {
    count(n);
    SHOW(int, bins);
  }
  return 0;
}
