/* Nests with no parallel loop, or whose parallel loops stand in the wrong place. Unsigned, so that any order shows. */
#include "data.h"

#define LARGER(a, b) ((a) > (b) ? (a) : (b))

static void sweep(int steps, int h, int w, unsigned u[h][w]) {
#pragma mdh
  for (int t = 0; t < steps; t++)
    for (int y = 1; y < h - 1; y++)
      for (int x = 1; x < w - 1; x++) u[y][x] = u[y - 1][x + 1] + 3 * u[y][x - 1] + (u[y + 1][x + 1] ^ u[y][x] >> 1);
}

/* A batch of alignments, whose table of scores is of unknown size. */
static void align(int count, int m, int n, const int *a, const int *b, const int *scores, int S[count][m + 1][n + 1]) {
#pragma mdh
  for (int pair = 0; pair < count; pair++)
    for (int i = 1; i <= m; i++) {
      int letter = a[pair * m + i - 1];
      S[pair][i][0] = -i;
      for (int j = 1; j <= n; j++) {
        int skipped = LARGER(S[pair][i - 1][j], S[pair][i][j - 1]) - 1;
        S[pair][i][j] = LARGER(S[pair][i - 1][j - 1] + scores[letter * 4 + b[j - 1]], skipped);
      }
    }
}

/* Sweeps until little changes. */
static unsigned settle(int n, unsigned u[n][n]) {
  unsigned change, total = 0;
#pragma mdh
  do {
    change = 0;
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++) {
        unsigned old = u[y][x];
        u[y][x] = (u[y - 1][x] + u[y][x - 1] + u[y + 1][x] + u[y][x + 1]) / 8;
        change = LARGER(change, old ^ u[y][x]);
        total += old;
      }
  } while (change > 2000);
  return total;
}

static void fold(int n, unsigned P[n][n]) {
#pragma mdh
  for (int i = n - 1; i >= 0; i--)
    for (int j = i + 1; j < n; j++) {
      if (i < j - 1) P[i][j] += P[i + 1][j - 1] >> 2;
      for (int k = i + 1; k < j; k++) P[i][j] += P[i][k] ^ P[k + 1][j];
    }
}

static void factorise(int n, unsigned A[n][n]) {
#pragma mdh
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      unsigned rest = A[i][j];
      for (int k = 0; k < j; k++) rest -= A[i][k] * A[k][j];
      A[i][j] = rest * (A[j][j] | 1);
    }
    for (int j = i; j < n; j++)
      for (int k = 0; k < i; k++) A[i][j] -= A[i][k] * A[k][j];
  }
}

/* The pivot's own row and column change too. */
static void paths(int n, unsigned D[n][n]) {
#pragma mdh
  for (int via = 0; via < n; via++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) D[i][j] += D[i][via] * 3 + (D[via][j] >> 1);
}

/* A serial chain beside a product. */
static unsigned digest(int n, const unsigned A[n][n], unsigned C[n][n]) {
  unsigned hash = 7;
#pragma mdh
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      for (int k = 0; k < n; k++) C[i][j] += A[i][k] * A[k][j];
      hash = (hash >> 3) ^ (hash * 31 + C[i][j]);
    }
  return hash;
}

int main(void) {
  static const int sizes[] = {1, 2, 13};
  for (int size = 0; size < COUNT(sizes); size++) {
    int n = sizes[size], m = n + 4, cells = 3 * (m + 1) * (n + 1);
    unsigned *u = NEW(unsigned, m * n, draw(9999)), *A = NEW(unsigned, n * n, draw(9999));
    sweep(3, m, n, (void *)u);
    SHOW(u, m * n);
    int *S = NEW(int, cells, SMALL);
    align(3, m, n, NEW(int, 3 * m, draw(4)), NEW(int, n, draw(4)), NEW(int, 16, SMALL), (void *)S);
    SHOW(S, cells);
    printf("%u\n", settle(n, (void *)A));
    fold(n, (void *)A);
    SHOW(A, n * n);
    factorise(n, (void *)A);
    SHOW(A, n * n);
    paths(n, (void *)A);
    SHOW(A, n * n);
    printf("%u\n", digest(n, (void *)A, (void *)u));
  }
  return 0;
}
