/* Every version of a product: large and medium tiles, a split reduction, edges, and rows that are not aligned. */
#include "data.h"

#ifndef IN
#define IN float
#endif
#ifndef OUT
#define OUT float
#endif
#ifndef MORE_SIZES /* for a real device, whose many units only large sizes fill */
#define MORE_SIZES
#endif
#ifndef CLAUSE
#define CLAUSE
#endif
#ifdef LEFT_TRANSPOSED
#define LEFT A[k * lda + i]
#else
#define LEFT A[i * lda + k]
#endif
#ifdef RIGHT_TRANSPOSED
#define RIGHT B[j * ldb + k]
#else
#define RIGHT B[k * ldb + j]
#endif

static void product(int m, int n, int p, const IN *A, int lda, const IN *B, int ldb, OUT *C, int ldc) {
#pragma mdh ( , , +:C[i * ldc + j]) CLAUSE
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < p; k++) C[i * ldc + j] += (OUT)LEFT * (OUT)RIGHT;
}

int main(void) {
  /* m, n, p, and the stride of every array */
#ifdef INTERPRETED /* by Oclgrind, which is slow */
  static const int sizes[][4] = {{130, 132, 123, 132}, {17, 18, 301, 301}, {5, 5, 0, 8}};
#else
  static const int sizes[][4] = {{272, 528, 80, 528}, {257, 259, 37, 261}, {40, 50, 1100, 1104}, {17, 18, 7001, 7001},
                                 {10, 100, 64, 100},  {2, 3, 5000, 5000},  {70, 70, 3, 70},      MORE_SIZES{5, 5, 0, 8}};
#endif
  static IN values[7];
  for (int v = 0; v < 7; v++) {
    float value = v - 3;
    unsigned bits;
    memcpy(&bits, &value, 4), bits >>= 16;
#ifdef BFLOAT /* Not every libgcc converts to it. */
    memcpy(values + v, &bits, 2);
#else
    values[v] = (IN)(v - 3);
#endif
  }
  for (int s = 0; s < COUNT(sizes); s++) {
    int m = sizes[s][0], n = sizes[s][1], p = sizes[s][2], ld = sizes[s][3];
    int lda = ld, ldb = ld, rows_a = m, rows_b = n;
#ifdef LEFT_TRANSPOSED
    lda = ld > 1000 ? m : ld, rows_a = p;
#endif
#ifndef RIGHT_TRANSPOSED
    ldb = ld > 1000 ? n : ld, rows_b = p;
#endif
    IN *A = NEW(IN, rows_a * lda, values[draw(7)]), *B = NEW(IN, rows_b * ldb, values[draw(7)]);
    OUT *C = NEW(OUT, m * ld, 100000 + SMALL);
    product(m, n, p, A, lda, B, ldb, C, ld);
    SHOW(C, m * ld);
    free(A), free(B), free(C);
  }
  return 0;
}
