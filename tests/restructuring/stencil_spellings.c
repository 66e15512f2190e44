/* Each region must pass its guard, on grids from one point to several tiles. */
#include <stdio.h>
#include <string.h>

enum { LONGEST = 1700 };
static unsigned grids[2 * LONGEST * 40];

static void clamped(int steps, int n, int m, unsigned *restrict a, unsigned *restrict b) {
#pragma mdh
    while (steps--) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++) {
                int up = i > 0 ? i - 1 : 0, down = i < n - 1 ? i + 1 : i;
                int left = j > 1 ? j - 2 : 0, right = j == m - 1 ? j : j + 1;
                b[i * m + j] = a[up * m + j] + 3 * a[down * m + left] + 5 * a[i * m + right];
            }
        unsigned *old = a;
        a = b, b = old;
    }
}

static void torus(int steps, int n, int m, unsigned g[2][n][m]) {
#pragma mdh schedule(diamond(t))
    for (int t = 0; t < steps; t++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                g[(t + 1) % 2][i][j] =
                    g[t % 2][(i + n - 1) % n][(j + 1) % m] + 3 * g[t & 1][(i + 1) % n][j ? j - 1 : m - 1];
}

static void copied_back(int steps, int n, int m, unsigned *a, unsigned *b) {
#pragma mdh
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++)
                b[i * m + j] = a[(i - 1) * m + j - 1] + 3 * a[(i + 1) * m + j + 1];
        memcpy(a, b, sizeof *a * n * m);
    }
}

static void red_black(int steps, int n, int m, unsigned *a) {
#pragma mdh
    for (int t = 0; t < steps; t++)
        for (int colour = 0; colour < 2; colour++)
            for (int i = 1; i < n - 1; i++)
                for (int j = 1 + (i + colour) % 2; j < m - 1; j += 2)
                    a[i * m + j] += a[(i - 1) * m + j] + 3 * a[(i + 1) * m + j] + a[i * m + j - 1] - a[i * m + j + 1];
}

int main(void) {
    static const int sizes[][3] = {
        {0, 2, 2}, {1, 1, 1}, {2, 3, 2}, {3, 4, 5}, {37, 250, 67}, {70, 40, LONGEST}, {41, LONGEST, 33},
    };
    unsigned hash = 1;
    for (int size = 0; size < 7; size++) {
        int steps = sizes[size][0], n = sizes[size][1], m = sizes[size][2];
        for (int k = 0; k < 2 * n * m; k++)
            grids[k] = hash = hash * 69069 + 1;
        clamped(steps, n, m, grids, grids + n * m);
        torus(steps, n, m, (void *)grids);
        copied_back(steps, n, m, grids, grids + n * m);
        red_black(steps, n, m, grids);
        for (int k = 0; k < 2 * n * m; k++)
            hash = hash * 31 + grids[k];
        printf("%x\n", hash);
    }
    return 0;
}
