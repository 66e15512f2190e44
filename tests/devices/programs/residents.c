/* Whatever runs on the CPU inside a data block sees the device's results, and the other way round. */
#include "data.h"

static void add(int n, const int *in, int *out) {
#pragma mdh
  for (int i = 0; i < n; i++) out[i] += in[i] + in[i + 1];
}

static void scale_by_first(int n, const int *factors, int *out) {
#pragma mdh
  for (int i = 0; i < n; i++) out[i] *= factors[0];
}

static void on_the_cpu(int n, int *x) {
#pragma mdh target(openmp)
  for (int i = 0; i < n; i++) x[i] ^= i;
}

static void gather(int n, const int *order, const int *in, int *out) {
#pragma mdh (++)
  for (int i = 0; i < n; i++) out[i] += in[order[i] & 0x7fffffff];
}

static void as_written(int n, int *x) {
#pragma mdh
  for (int round = 0; round < 2; round++) {
#pragma mdh (++)
    for (int i = 0; i < n; i++) x[i] = n - 1 - i;
    printf("%d\n", x[round]);
  }
}

int main(void) {
  int n = 3000, *a = NEW(int, n + 1, SMALL), *b = NEW(int, n + 1, 1), *c = NEW(int, n, 0);
#pragma mdh data(a[0:n + 1], b[0:n + 1], c[0:n])
  {
    add(n, a, b);
    scale_by_first(n, b, a);
    add(n - 1, b, b + 1);
    add(n, b, a);
    on_the_cpu(n, a);
    as_written(n, c);
    add(n, a, b);
    gather(n, c, a, b);
  }
  SHOW(a, n + 1), SHOW(b, n + 1), SHOW(c, n);
  return 0;
}
