/* Pointer arithmetic, variable-length arrays, and variables that a pointer can reach. */
#include "data.h"

static int out[N][N], sums[N];
static const int listed[] = {5, 6, 7};

static int trace(int n, int square[n][n])
{
    int sum = 0;
    n--;
    for (int k = 0; k < n; k++)
        sum += square[k][k];
    return sum;
}

static void lengths(int rows, int columns, int from[rows][columns], int to[][columns + 1])
{
    int width = 4;
    typedef int narrow[width];
    narrow *tiles = (narrow *)in;
    int local[rows][width];
    width = 2;
    columns--;
#pragma mdh
    for (int i = 0; i < rows; i++) {
        int count = i % 3 + 1;
        int scratch[count][rows];
        count = 0;
        int (*view)[rows] = (int (*)[rows])in;
        for (int j = 0; j < columns; j++)
            to[i][j] = from[i][j] + tiles[i][width] + view[j][i];
        scratch[0][i] = local[i][3] = sizeof scratch + sizeof(short[rows]) + sizeof local / sizeof local[0];
        sums[i] = scratch[0][i] + trace(i, (void *)in) + sizeof listed + listed[count];
    }
    SHOW(out), SHOW(sums), SHOW(local[1][3]);
}

static void reached(void)
{
    int n = N, step = 1, *bound = &n, *rows[N];
    register int base = 5;
    const int fixed = 7;
    for (int i = 0; i < N; i++)
        rows[i] = out[N - 1 - i];
    int *cursor = in + N, *end = 0;
#pragma mdh
    for (int i = 0; i < n; i += step) {
        const int *chosen = i & 1 ? &fixed : &step;
        int own = base, *either = i & 2 ? &own : rows[i];
        *bound = N - 4;
        *either += *chosen;
        cursor -= 1u;
        end = cursor + i;
        i[rows][1] = own + *(cursor - 1 + 2) + (end - cursor) + (end > in + 30) + (end != 0) + !end;
        rows[i][2] = *(int *)((char *)cursor + sizeof(int)) + (&out[i] - out) + *(int *)((void *)in + 4 * i);
    }
    printf("%d %d %d\n", n, (int)(cursor - in), (int)(end - in));
    SHOW(out);
}

int main(void)
{
    fill();
    lengths(9, 11, (void *)in, (void *)out);
    reached();
    return 0;
}
