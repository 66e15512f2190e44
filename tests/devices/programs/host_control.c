/* Kernels under the host's loops and branches, values that pass between them, and indirect subscripts. */
#include "data.h"

static void eliminate(int n, unsigned A[n][n]) {
#pragma mdh
  for (int k = 0; k < n; k++) {
    unsigned pivot = A[k][k];
    if (A[k][0] % 5 == 0) continue;
    for (int i = k + 1; i < n; i++)
      for (int j = k + 1; j < n; j++) A[i][j] -= A[i][k] * A[k][j] + pivot;
  }
}

static int relax(int n, int *x) {
  int steps = 0;
#pragma mdh
  {
    int left, halves[n];
    do {
      left = 0;
      for (int i = 0; i < n; i++) halves[i] = x[n - 1 - i] / 2;
      for (int i = 0; i < n; i++) x[i] = halves[i], left += halves[i] != 0;
      steps++;
    } while (left);
  }
  return steps;
}

static void sparse(int rows, int width, const int *starts, const int *columns, const float *B, float *C) {
#pragma mdh ( , )
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < width; j++)
      for (int k = starts[i]; k < starts[i + 1]; k++)
        C[i * width + j] += columns[k] < 0 ? 1 : B[columns[k] * width + j];
}

static int covered[256];

static void segments(int count, unsigned char *ends) {
#pragma mdh
  for (int s = 1; s < count; s++) {
    ends[s] += ends[s - 1];
    for (int i = ends[s - 1], end = ends[s]; i < end; i++) covered[i] += s;
  }
}

/* The pivot's row is a subscript that no look at the inputs can find. */
static void pivoting(int n, unsigned A[n][n]) {
#pragma mdh
  for (int k = 0; k < n; k++) {
    int row = k;
    unsigned largest = 0;
    for (int i = k; i < n; i++)
      if (A[i][k] > largest) largest = A[i][k], row = i;
    for (int j = 0; j < n; j++) {
      unsigned held = A[k][j];
      A[k][j] = A[row][j] + largest;
      A[row][j] = held;
    }
  }
}

int main(void) {
  int n = 45, width = 7, next = 0;
  unsigned *A = NEW(unsigned, n * n, draw(1000));
  eliminate(n, (void *)A);
  SHOW(A, n * n);
  pivoting(9, (void *)A);
  SHOW(A, n * n);
  int *x = NEW(int, 999, draw(5000));
  printf("%d\n", relax(999, x));
  segments(9, NEW(unsigned char, 9, draw(99)));
  SHOW(covered, 256);
  int *starts = NEW(int, n + 1, next += draw(5)), *columns = NEW(int, starts[n], draw(9) ? draw(30) : -100000);
  float *B = NEW(float, 30 * width, SMALL), *C = NEW(float, n * width, 0.5f);
  sparse(n, width, starts, columns, B, C);
  SHOW(C, n * width);
  return 0;
}
