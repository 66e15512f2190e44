/* Loops that read the running values of their reductions. */
#include "data.h"

typedef struct { unsigned scale, shift; } Affine;
static Affine then(Affine f, Affine g) { return (Affine){f.scale * g.scale, f.shift * g.scale + g.shift}; }

/* An operator that does not commute, and a total of what it yields. */
static unsigned recur(int n, const int *x, unsigned *out) {
  Affine map = {3, 1};
  unsigned total = 0;
#pragma mdh (scan(then):map; +:total)
  for (int i = 0; i < n; i++) {
    map = then(map, (Affine){2 * x[i] + 1, x[i]});
    out[i] = map.shift;
    total += map.scale;
  }
  return map.scale + total;
}

static void in_place(int steps, int n, unsigned *a) {
#pragma mdh
  for (int t = 0; t < steps; t++)
    for (int i = n - 2; i >= 0; i--) a[i] += a[i + 1];
}

static int compact(int n, const int *x, unsigned *kept) {
  int count = 0;
#pragma mdh
  for (int i = 0; i < n; i++)
    if (x[i] > 0) kept[count++] = x[i];
  return count;
}

int main(void) {
#ifdef INTERPRETED
  static const int sizes[] = {1100};
#else
  static const int sizes[] = {0, 1, 16, 1025, 140001};
#endif
  for (int size = 0; size < COUNT(sizes); size++) {
    int n = sizes[size], *x = NEW(int, n, SMALL);
    unsigned *out = NEW(unsigned, n, 0);
    printf("%u\n", recur(n, x, out));
    SHOW(out, n);
    in_place(2, n, out);
    printf("%d\n", compact(n, x, out));
    SHOW(out, n);
  }
  return 0;
}
