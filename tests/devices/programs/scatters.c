/* Updates through subscripts that collide. */
#include "data.h"

static void tally(int n, const int *key, const int *x, int *sums, unsigned *least, long *most, unsigned long *bits) {
#pragma mdh
  for (int i = 0; i < n; i++) {
    int k = key[i];
    sums[k] -= x[i];
    if ((unsigned)x[i] < least[k]) least[k] = x[i];
    if (x[i] > most[k]) most[k] = x[i];
    bits[k] ^= 1ul << (i % 64);
  }
}

/* A sum stands beside the scatter. */
static int weigh(int n, const int *key, const float *weights, float *bins, double *wide) {
  int skipped = 0;
#pragma mdh
  for (int i = 0; i < n; i++)
    if (key[i] % 5) bins[key[i]] += weights[i], wide[key[i] / 2] += i;
    else skipped++;
  return skipped;
}

static void transposed(int rows, const int *starts, const int *columns, const float *x, float *y) {
#pragma mdh
  for (int i = 0; i < rows; i++)
    for (int p = starts[i]; p < starts[i + 1]; p++) y[columns[p]] += x[i];
}

int main(void) {
  int n = 700, k = 23, next = 0;
  int *key = NEW(int, n, draw(k)), *sums = NEW(int, k, 5);
  unsigned *least = NEW(unsigned, k, 900);
  long *most = NEW(long, k, -7);
  unsigned long *bits = NEW(unsigned long, k, 3);
  tally(n, key, NEW(int, n, draw(2000) - 999), sums, least, most, bits);
  SHOW(sums, k), SHOW(least, k), SHOW(most, k), SHOW(bits, k);
  float *bins = NEW(float, k, 0);
  double *wide = NEW(double, k, 0.5);
  printf("%d\n", weigh(n, key, NEW(float, n, SMALL * 0x1p-140f), bins, wide)); /* denormals */
  SHOW(bins, k), SHOW(wide, k);
  int *starts = NEW(int, 100, next += draw(5));
  float *y = NEW(float, k, 0.5f);
  transposed(99, starts, key, NEW(float, 99, SMALL), y);
  SHOW(y, k);
  return 0;
}
