/* Arrays of many megabytes go up in parts, while the kernel runs on those before. */
#include "data.h"

int main(void) {
  int h = 2500, w = 2000;
  int *in = NEW(int, h * w, draw(999)), *other = NEW(int, h * w, draw(999)), *out = NEW(int, h * w, 5);
#pragma mdh
  for (int y = 3; y < h - 40; y++)
    for (int x = 0; x < w; x++) out[y * w + x] += in[(y - 3) * w + x] + in[(y + 40) * w + x] + other[(h - y) * w + x];
  SHOW(out, h * w);
  return 0;
}
