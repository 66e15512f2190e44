/* Pipelines that look as if they could do without an array, or run in another order, and cannot. */
#include "../devices/programs/data.h"

enum { H = 70, W = 90 };
#define EACH(rows) for (int y = 0; y < (rows); y++) for (int x = 0; x < W; x++)
static int in[H][W + 4], t[H][W + 4], u[H][W + 4], planes[3][H][W], out[H][W + 4], other[H][W + 4];

static void rows_left_from_an_earlier_round(int h, int m) {
#pragma mdh temp(t)
  for (int k = 0; k < 3; k++) {
    EACH(m - k) t[y][x] = in[y][x] + k;
    EACH(h) out[y][x] = (out[y][x] * 3 + t[y][x]) % 1001;
  }
}

static void sweeps_that_read_the_next_row(int h) {
#pragma mdh temp(planes)
  {
    for (int k = 0; k < 3; k++) EACH(h)
      if (k == 0 || y == h - 1) planes[k][y][x] = in[y][x];
      else planes[k][y][x] = planes[k - 1][y][x] + planes[k - 1][y + 1][x];
    EACH(h) out[y][x] = planes[2][y][x] * 3;
  }
}

static void a_partial_update_after_a_dead_read(int h) {
#pragma mdh temp(t, u)
  {
    EACH(h) t[y][x] = in[y][x] + 1;
    EACH(h) other[y][x] = t[y][x] * 2;
    EACH(h) { u[y][x] = t[y][x]; if (in[y][x] > 0) t[y][x] = 0; }
    EACH(h) out[y][x] = t[y][x] * 3;
  }
}

static void a_subscript_that_is_inlined(int h) {
#pragma mdh temp(t, u)
  {
    for (int y = 0; y < h; y++) for (int x = 0; x < W + 4; x++) t[y][x] = in[y][x] * in[y][x] + 7;
    EACH(h) u[y][x] = other[y][x] + 1;
    EACH(h) out[y][x] = t[y][x + (u[y][x] & 3)] + u[y][x];
  }
}

static void a_copy_of_what_is_overwritten(int h, int m, int (*from)[W + 4], int (*to)[W + 4]) {
#pragma mdh temp(t)
  {
    EACH(h) t[y][x] = from[y][x];
    EACH(h) {
      to[y][x] = x;
      for (int k = 0; k < m; k++) other[y][x] = other[y][x] / 2 + t[y][x];
    }
  }
#pragma mdh temp(t)
  {
    EACH(h) t[y][x] = from[y][x];
    for (int k = 0; k < m; k++) EACH(h) to[y][x] += t[y][x];
  }
}

static void scratch_that_is_needed_afterwards(int images, int wanted) {
#pragma mdh
  for (int b = 0; b < images; b++) {
    other[0][b] = b;
    if (wanted) {
      EACH(H) t[y][x] = planes[b][y][x] + 1;
      EACH(H) planes[b][y][x] = t[y][x] * 3;
    }
  }
  SHOW(t, H), SHOW(planes, 3);
}

static void afresh(void) {
  SHOW(out, H), SHOW(other, H);
  EACH(H) in[y][x] = SMALL, other[y][x] = SMALL, planes[y % 3][y][x] = SMALL;
}

int main(int count, char **words) {
  int h = H + 1 - count;
  afresh(), rows_left_from_an_earlier_round(h, h);
  afresh(), sweeps_that_read_the_next_row(h);
  afresh(), a_partial_update_after_a_dead_read(h);
  afresh(), a_subscript_that_is_inlined(h);
  afresh(), a_copy_of_what_is_overwritten(h, 3, out, out);
  afresh(), memset(t, 0, sizeof t), memset(planes, 0, sizeof planes), scratch_that_is_needed_afterwards(3, h);
}
