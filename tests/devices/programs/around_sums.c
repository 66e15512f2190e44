/* Statements before and after a sum that touch what the sum does, and sums in bands and of bytes. */
#include "data.h"

static void read_back(int m, int n, int *sums) {
#pragma mdh
  for (int i = 0; i < m; i++) {
    sums[i] = 5;
    int first = sums[i];
    for (int k = 0; k < n; k++) sums[i] += first * k;
  }
}

static void scale_the_last(int m, int n, const int *in, int *out) {
#pragma mdh
  for (int i = 0; i < m; i++) {
    int sum = 0;
    for (int k = 0; k < n; k++) out[i * n + k] = 2 * in[i * n + k], sum += out[i * n + k];
    out[i * n + n - 1] *= sum;
  }
}

static void banded(int m, int n, const int *in, int *out) {
#pragma mdh
  for (int i = 0; i < m; i++)
    for (int j = i < 2 ? 0 : i - 2; j < m && j <= i + 1; j++)
      for (int k = 0; k < n; k++) out[i * m + j] += in[i * n + k] * in[j * n + k];
}

static void bytes(int m, int n, const signed char *in, int *sums) {
#pragma mdh
  for (int k = 0; k < m; k++)
    for (int j = 0; j < n; j++) sums[j] += in[k * n + j];
}

static void normalise(int m, int n, const int *in, int *out) {
#pragma mdh (++)
  for (int i = 0; i < m; i++) {
    int most = -9, where = 0, sum = 0, is_odd = in[i * n] % 2 != 0;
    for (int k = 0; k < n; k++)
      if (in[i * n + k] > most) most = in[i * n + k], where = k;
    if (is_odd) most += where;
    for (int k = 0; k < n; k++) out[i * n + k] += most - in[i * n + k], sum += out[i * n + k];
    for (int k = 0; k < n; k++) out[i * n + k] = out[i * n + k] * sum + is_odd + where;
    out[i * n] = where;
  }
}

int main(void) {
  int m = 9, n = 70, *in = NEW(int, m * n, SMALL), *out = NEW(int, m * n, 1), *sums = NEW(int, n, 7);
  read_back(m, n, sums);
  scale_the_last(m, n, in, out);
  normalise(m, n, in, out);
  banded(m, n, in, out);
  bytes(m, n, NEW(signed char, m * n, SMALL), sums);
  SHOW(out, m * n), SHOW(sums, n);
  return 0;
}
