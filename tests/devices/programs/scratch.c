/* Iterations that pass results from loop to loop in arrays of their own. */
#include "data.h"

/* Each row attends to the earlier ones. */
static void attend(int count, int n, int d, const int X[count][n][d], int out[count][n][d]) {
#pragma mdh
  for (int b = 0; b < count; b++)
    for (int i = 0; i < n; i++) {
      int scores[n], most = 0;
      for (int j = 0; j <= i; j++) {
        scores[j] = 0;
        for (int k = 0; k < d; k++) scores[j] += X[b][i][k] * X[b][j][k];
      }
      short weights[n + 1];
      for (int j = 0; j <= i; j++) most = scores[j] > most ? scores[j] : most;
      for (int j = 0; j <= i; j++) weights[j + 1] = most - scores[j];
      for (int c = 0; c < d; c++) {
        int sum = 0;
        for (int j = 0; j <= i; j++) sum += weights[j + 1] * X[b][j][c];
        out[b][i][c] = sum;
      }
    }
}

/* All rows share the buffer, which keeps the last one's results. */
static void transform(int rows, int n, const int M[n][n], int X[rows][n], int buffer[n]) {
#pragma mdh
  for (int i = 0; i < rows; i++) {
    for (int j = 0; j < n; j++) {
      buffer[j] = 0;
      for (int k = 0; k < n; k++) buffer[j] += X[i][k] * M[k][j];
    }
    for (int j = 0; j < n; j++) X[i][j] = buffer[j];
  }
}

int main(void) {
  static const int sizes[] = {1, 37};
  for (int size = 0; size < COUNT(sizes); size++) {
    int n = sizes[size], d = n / 3 + 1, *out = NEW(int, 2 * n * d, 0);
    attend(2, n, d, (void *)NEW(int, 2 * n * d, SMALL), (void *)out);
    int *buffer = NEW(int, d, 0);
    transform(2 * n, d, (void *)NEW(int, d * d, SMALL), (void *)out, buffer);
    SHOW(out, 2 * n * d), SHOW(buffer, d);
  }
  return 0;
}
