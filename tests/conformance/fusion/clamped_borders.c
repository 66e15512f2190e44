/* The consumer clamps its coordinates into an array local to the region. */
/* expect: optimised */
#include "../region/data.h"

#define CLAMP(v, hi) ((v) < 0 ? 0 : (v) > (hi) ? (hi) : (v))
static int in[401][409], out[401][409];

static void edges(int h, int w) {
#pragma mdh
  {
    int grey[401][409];
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) grey[y][x] = in[y][x] * 3 + y;
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) out[y][x] = grey[CLAMP(y - 2, h - 1)][x] - 2 * grey[CLAMP(y + 1, h - 1)][CLAMP(x + 3, w - 1)];
  }
}

int main(void) {
  FILL(int, in, 0, 255);
  edges(0, 0); edges(1, 1); edges(2, 409); SHOW(int, out);
  edges(401, 409); SHOW(int, out);
  return 0;
}
