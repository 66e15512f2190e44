/* Every way into and out of a data block. It prints the offsets and sizes, or the depth, that the runtime must see. */
#include <stdio.h>

struct matrix { int rows; float *data; };
static float pool[64] __attribute__((aligned(512)));
static double grid[6][8] __attribute__((aligned(512)));
static const volatile short flags[4] __attribute__((aligned(512)));
static int calls;
static int counted(int n) { return calls++, n; }

static void sections(int n, int m, double rows[n][m], const struct matrix *p, float **lists) {
  typedef long count __attribute__((unused));
#pragma mdh data(pool[2:n], p->data[:p->rows], lists[1][n > 2 ? 1 : 0 : n > 2 ? 3 : 4], (pool + 1)[0:(count)m])
  puts("expect 8+12 16+20 36+12 4+32");
#pragma mdh data(grid, grid[2], grid[4:], rows[1:2], rows[0:n][0:m], rows[0:n][:], rows[0:n][0:m - 1], flags)
  puts("expect 0+384 128+64 256+128 64+128 0+192 0+192 0+0 0+8");
#pragma mdh data(pool[0:counted(n)])
  printf("expect 0+12\n%s", calls > 1 ? "evaluated again\n" : "");
  (void)rows, (void)p, (void)lists, (void)counted, (void)flags;
}

static int returns(int n) {
#pragma mdh data(pool[0:1])
  {
#pragma mdh data(pool[1:1])
#pragma mdh data(pool[2:1])
    if (n) return puts("depth 3"), 1;
    return puts("depth 1"), 2;
  }
}

static void branches(int n) {
  int set;
  if (n)
#pragma mdh data(pool)
    set = puts("depth 1: then");
  else
#pragma mdh data(pool)
    set = puts("depth 1: else");
  if (n)
#pragma mdh data(pool)
    puts("depth 1: alone");
  switch (n) {
  case 0:
#pragma mdh data(pool)
    { puts("depth 1: case"); break; }
  case 1:
#pragma mdh data(pool)
    { puts("depth 1: next case"); return; }
  default:
    puts("depth 0: default");
  }
  printf("depth 0: %d\n", set > 0);
}

static void jumps(void) {
  for (int i = 0; i < 9; i++) {
#pragma mdh data(pool)
    {
      for (int j = 0;; j++) if (j < 2) continue; else break;
      switch (i) { case 0: break; default: puts("depth 1: switch"); }
      if (i == 2) break;
    }
    printf("depth 0: after %d\n", i);
  }
  for (int i = 0; i < 9; i++)
#pragma mdh data(pool)
  {
    if (i == 1) continue;
    if (i == 3) break;
    if (i == 0) goto inside;
    printf("depth 1: %d\n", i);
  inside:
    puts("depth 1: label");
  }
#pragma mdh data(pool)
  while (*pool < 9) if (++*pool > 3) goto out;
  puts("skipped");
out:
  puts("depth 0: out");
}

int main(void) {
  float *lists[] = {pool, pool + 8};
  struct matrix matrix = {5, pool + 4};
  sections(3, 8, grid, &matrix, lists);
  for (int n = 0; n < 3; n++) printf("depth 0: %d\n", returns(n)), branches(n);
  jumps();
  return 0;
}
