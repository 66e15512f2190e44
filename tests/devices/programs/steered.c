/* One region for each kind of kernel. The tests add a schedule to each. */
#include "data.h"

#ifndef IN
#define IN float
#endif
#ifndef OUT
#define OUT float
#endif

#define KERNEL(name) static void name(int m, int n, int p, const IN *A, const IN *B, OUT *C)

KERNEL(product) {
#pragma mdh
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < p; k++) C[i * n + j] += (OUT)A[i * p + k] * (OUT)B[k * n + j];
}

#ifndef ONLY_PRODUCT
KERNEL(rows) {
#pragma mdh
  for (int i = 0; i < m; i++) {
    OUT sum = 2;
    for (int k = 0; k < p; k++) sum += A[i * p + k] * B[k];
    C[i] = sum > 0 ? sum : C[i];
  }
}

KERNEL(dot) {
#pragma mdh
  for (int i = 0; i < m * p; i++) C[0] += A[i] * A[m * p - 1 - i];
}

KERNEL(search) {
#pragma mdh
  for (int j = 0; j < n; j++) {
    OUT least = 99;
    int where = -1;
    for (int k = 0; k < p; k++)
      if (B[k * n + j] + A[k] < least) least = B[k * n + j] + A[k], where = k;
    C[j] = where;
  }
}

KERNEL(stencil) {
#pragma mdh
  for (int i = 1; i < p - 1; i++)
    for (int j = 1; j < n - 1; j++) C[i * n + j] += B[(i - 1) * n + j] + 2 * B[i * n + j + 1] - B[(i + 1) * n + j - 1];
}

KERNEL(convolution) {
  int taps = p / 3;
#pragma mdh
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n - 2; j++)
      for (int k = 0; k < taps; k++)
        for (int r = 0; r < 3; r++) C[i * n + j] += A[i * p + k * 3 + r] * B[k * n + j + r];
}

KERNEL(triangle) {
#pragma mdh
  for (int i = 0; i < m; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < p; k++) C[i * m + j] += A[i * p + k] * A[j * p + k];
}

KERNEL(triangular_sum) {
#pragma mdh
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      for (int k = i; k < p; k++) C[i * n + j] += A[i * p + k] * B[k * n + j];
}
#endif

int main(void) {
  /* Edges everywhere; aligned rows; shorter than a run; an empty sum. */
  static const int sizes[][3] = {{67, 45, 83}, {72, 144, 160}, {3, 2, 5}, {17, 19, 0}};
  for (int s = 0; s < COUNT(sizes); s++) {
    int m = sizes[s][0], n = sizes[s][1], p = sizes[s][2], results = (m + p) * (m + n);
    IN *A = NEW(IN, m * p, SMALL), *B = NEW(IN, p * n, SMALL);
    OUT *C = NEW(OUT, results, 1000 + SMALL);
#define TRY(name) name(m, n, p, A, B, C), show(#name, C, results * sizeof *C)
    TRY(product);
#ifndef ONLY_PRODUCT
    TRY(rows), TRY(dot), TRY(search), TRY(stencil), TRY(convolution), TRY(triangle), TRY(triangular_sum);
#endif
  }
  return 0;
}
