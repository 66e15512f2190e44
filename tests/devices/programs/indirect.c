/* Subscripts that come from memory, where a careless look at them would go astray. */
#include "data.h"

enum { N = 130, FIRST = 100000000 };
static int codes[N][N];
static float table[16], B[N][N], C[N][N];

/* Past the edge of a tile, a code of zero would point far outside the table. */
static void looked_up(void) {
#pragma mdh
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++) C[i][j] += table[codes[i][k] - FIRST] * B[k][j];
}

/* The subscript travels with a maximum that lies in memory. */
static void pick(int n, const int *scores, int *best, const int *x, int *picked) {
#pragma mdh
  for (int i = 0; i < n; i++) {
    int where = 0;
    best[i] = -1;
    for (int k = 0; k < n; k++)
      if (scores[i * n + k] > best[i]) best[i] = scores[i * n + k], where = x[k];
    picked[i] = x[where];
  }
}

/* `order` means nothing until the first loop has filled it. */
static void fill_and_follow(int n, int *filled, const int *order, const int *map, int *out) {
#pragma mdh
  {
    for (int i = 0; i < n; i++) filled[i] = n - 1 - i;
    for (int i = 0; i < n; i++) out[i] = map[map[order[i]]];
  }
}

int main(void) {
  for (int i = 0; i < N * N; i++) codes[i / N][i % N] = FIRST + draw(16), B[i / N][i % N] = table[i % 16] = SMALL;
  looked_up();
  show("C", C, sizeof C);
  int *map = NEW(int, N, draw(N)), *out = NEW(int, N, 0), *order = NEW(int, N, 2000000000);
  pick(N, NEW(int, N * N, draw(999)), NEW(int, N, 0), map, out);
  SHOW(out, N);
  fill_and_follow(N, order, order, map, out);
  SHOW(out, N);
  return 0;
}
