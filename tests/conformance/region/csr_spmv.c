/* Loop bounds read from memory and an indirect read; some rows are empty. */
/* expect: optimised */
#include "data.h"

enum { N = 50021 };
static int start[N + 1], column[N * 20];
static float value[N * 20], x[N], y[N];

static void spmv(int n, const int *pos, const int *crd, const float *val, const float *in, float *out) {
#pragma mdh
  for (int i = 0; i < n; i++) {
    float s = 0;
    for (int p = pos[i]; p < pos[i + 1]; p++) s += val[p] * in[crd[p]];
    out[i] = s;
  }
}

int main(void) {
  FILL(float, value, -3, 3); FILL(float, x, -3, 3); FILL(float, y, 1, 9);
  for (int i = 0; i < N; i++) start[i + 1] = start[i] + i * 7 % 39;
  for (int p = 0; p < N * 20; p++) column[p] = p * 131 % N;
  FOR_EACH(n, 0, 1, N) {
    spmv(n, start, column, value, x, y);
    SHOW(float, y);
  }
  return 0;
}
