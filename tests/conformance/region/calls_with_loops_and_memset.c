/* The body calls memset, memcpy, and functions of the unit that hold loops and write through pointer arguments. */
/* expect: optimised */
#include <string.h>
#include "data.h"

static float table[53 * 61], weights[211 * 53], mixed[211 * 61], copy[211 * 63], peaks[211];

static void add_scaled(float *to, const float *from, float by, int n) {
  for (int k = 0; k < n; k++) to[k] += by * from[k];
}

int lower_by_peak(float *v, int n) {
  float peak = -9999;
  int where = -1;
  for (int k = 0; k < n; k++)
    if (v[k] > peak) peak = v[k], where = k;
  for (int k = 0; k < n; k++) v[k] -= peak;
  return where;
}

static void mix_rows(int rows, int terms, int n, const float *w, const float *t, float *y, float *padded) {
#pragma mdh
  for (int r = 0; r < rows; r++) {
    memset(y + r * n, 0, n * sizeof *y);
    for (int q = 0; q < terms; q++) add_scaled(y + r * n, &t[q * n], w[r * terms + q], n);
    memcpy(padded + r * (n + 2) + 1, y + r * n, sizeof(float) * n);
    peaks[r] = lower_by_peak(y + r * n, n);
  }
}

int main(void) {
  FILL(float, table, -1, 1); FILL(float, weights, -1, 1);
  FILL(float, mixed, 1, 9); FILL(float, copy, 1, 9);
  static const int d[][3] = {{0, 53, 61}, {5, 53, 0}, {5, 0, 61}, {1, 1, 1}, {211, 53, 61}};
  for (int z = 0; z < 5; z++) {
    mix_rows(d[z][0], d[z][1], d[z][2], weights, table, mixed, copy);
    SHOW(float, mixed); SHOW(float, copy); SHOW(float, peaks);
  }
  return 0;
}
