/* Stencils, transposition, narrow types, local arrays, and the C library. */
#include <math.h>

#include "data.h"

static void sweep(int n, const float in[n][n][n], float out[n][n][n]) {
#pragma mdh
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (int k = 1; k < n - 1; k++)
        out[i][j][k] = in[i - 1][j][k] + 2 * in[i + 1][j][k] - in[i][j - 1][k] + 4 * in[i][j][k + 1] + 0.5f;
}

static void transpose(int m, int n, const double *in, double *out) {
#pragma mdh
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) out[j * m + i] = in[i * n + j];
}

static void mix(int n, const unsigned char *a, const unsigned char *b, unsigned char *out) {
#pragma mdh
  for (int i = 0; i < n; i++) out[i] = (a[i] + b[i + 1] + 1) / 2;
}

static void tables(int n, int width, const int *x, int *out) {
#pragma mdh
  for (int i = 0; i < n; i++) {
    int few[100], many[width];
    for (int j = 0; j < 100; j++) few[j] = x[i] * j;
    for (int j = 0; j < width; j++) many[j] = few[j % 100] + j;
    out[i] = many[(x[i] + 3) * 7 % width] - few[x[i] + 3];
  }
}

static void library(int n, const int *x, long *out) {
#pragma mdh exact
  for (int i = 0; i < n; i++) {
    unsigned bits = x[i] * 2654435761u + i;
    float real = x[i] * 1.3f / (i + 1);
    out[i] = __builtin_popcount(bits) + 3 * __builtin_clz(bits | 1) + 5 * __builtin_ctzl(bits | 1ul << 40) +
             7 * __builtin_ffs(bits) + __builtin_parity(bits) + __builtin_bswap32(bits) + __builtin_bswap16(bits) +
             (long)(__builtin_bswap64(bits) >> 8) + abs(x[i]) + lrintf(real * 1e6f) + lround(sqrt(i) * 1e9) +
             (long)(fmodf(real, 0.3f) * 1e9f) + (long)fminf(INFINITY, ldexpf(sqrtf(i), x[i] + 20));
  }
}

int main(void) {
#ifdef INTERPRETED /* by Oclgrind, which is slow */
  static const int sizes[] = {1, 17};
#else
  static const int sizes[] = {1, 5, 67};
#endif
  for (int s = 0; s < COUNT(sizes); s++) {
    int n = sizes[s], cube = n * n * n;
    float *in = NEW(float, cube, SMALL), *out = NEW(float, cube, 9);
    sweep(n, (void *)in, (void *)out);
    SHOW(out, cube);
    double *matrix = NEW(double, 3 * n * (n + 30), SMALL), *turned = NEW(double, 3 * n * (n + 30), 9);
    transpose(3 * n, n + 30, matrix, turned);
    SHOW(turned, 3 * n * (n + 30));
    unsigned char *a = NEW(unsigned char, cube, draw(256)), *b = NEW(unsigned char, cube + 1, draw(256));
    mix(cube, a, b, a);
    SHOW(a, cube);
    int *x = NEW(int, 9 * n, SMALL), *picked = NEW(int, 9 * n, 0);
    tables(9 * n, 5 * n, x, picked);
    SHOW(picked, 9 * n);
    long *results = NEW(long, 9 * n, 0);
    library(9 * n, x, results);
    SHOW(results, 9 * n);
  }
  return 0;
}
