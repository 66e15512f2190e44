/* Partial results that are joined in registers, by shuffles, in local memory and by a second kernel. */
#include "data.h"

typedef struct { unsigned scale, shift; } Map;

static Map then(Map f, Map g) { return (Map){f.scale * g.scale, f.shift * g.scale + g.shift}; }

static void along_rows(int m, int n, const Map *maps, Map *chains) {
#pragma mdh ( , then:chain)
  for (int i = 0; i < m; i++) {
    Map chain = {3, i};
    for (int j = 0; j < n; j++) chain = then(chain, maps[i * n + j]);
    chains[i] = chain;
  }
}

static void down_columns(int m, int n, const Map *maps, Map *chains) {
#pragma mdh (then:chains[j], )
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) chains[j] = then(chains[j], maps[i * n + j]);
}

static void sums(int m, int n, const float *A, const char *keep, float *rows, float *kept) {
  double total = 1;
  float best = -9;
  int where = -1;
#pragma mdh
  {
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++) rows[i] += A[i * n + j], total += A[i * n + j];
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++)
        if (A[i * n + j] >= best) best = A[i * n + j], where = i * n + j;
    for (int i = 0; i < m; i++)
      if (keep[i]) *kept += rows[i];
  }
  printf("%g %g %d\n", total, best, where);
}

static void nearest(int m, int n, const float *A, int *labels) {
#pragma mdh
  for (int i = 0; i < (m < 70 ? m : 70); i++) {
    float least = 1e9f;
    int label = -1;
    for (int c = 0; c < m; c++) {
      float distance = 0;
      for (int d = 0; d < n; d++) distance += (A[i * n + d] + A[c * n + d]) * (A[i * n + d] + A[c * n + d]);
      if (distance < least) least = distance, label = c;
    }
    labels[i] = label;
  }
}

int main(void) {
  static const int sizes[][2] = {
#ifndef INTERPRETED /* by Oclgrind, which is slow */
      {2, 20001}, {20001, 3}, {5000, 17},
#endif
      {1, 9001}, {67, 31}, {1, 1}, {0, 4}, {4, 0}};
  for (int s = 0; s < COUNT(sizes); s++) {
    int m = sizes[s][0], n = sizes[s][1];
    Map *maps = NEW(Map, m * n, ((Map){2 * draw(999) + 1, draw(999)})), *chains = NEW(Map, m + n, ((Map){1, 7}));
    along_rows(m, n, maps, chains);
    down_columns(m, n, maps, chains + m);
    SHOW(chains, m + n);
    float *A = NEW(float, m * n, SMALL), *rows = NEW(float, m, 0.5f), kept = 0.25f;
    char *keep = NEW(char, m, draw(2));
    sums(m, n, A, keep, rows, &kept);
    SHOW(rows, m);
    printf("%g\n", kept);
    int *labels = NEW(int, m, -2);
    nearest(m, n, A, labels);
    SHOW(labels, m);
  }
  return 0;
}
