/* Dynamic programming with its borders set in the same block. */
/* expect: optimised */
/* distribute: no, every loop carries a dependence */
#include "data.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
static unsigned char s[1009], t[997];
static int D[1010][998];

static int distance(int m, int n) {
#pragma mdh
  {
    for (int i = 0; i <= m; i++) D[i][0] = i;
    for (int j = 0; j <= n; j++) D[0][j] = j;
    for (int i = 1; i <= m; i++)
      for (int j = 1; j <= n; j++)
        D[i][j] = MIN(MIN(D[i - 1][j], D[i][j - 1]) + 1, D[i - 1][j - 1] + (s[i - 1] != t[j - 1]));
  }
  return D[m][n];
}

int main(void) {
  FILL(unsigned char, s, 0, 3); FILL(unsigned char, t, 0, 3);
  printf("%d\n", distance(0, 5));
  printf("%d\n", distance(1, 1));
  printf("%d\n", distance(1009, 997));
  SHOW(int, D);
  return 0;
}
