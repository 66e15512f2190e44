/* Every kind of loop and jump that a region may hold. */
#include "data.h"

#define DEBUG 0
static int out[N][8];

static void ranges(int n)
{
    int i, total = 0;
#pragma scop
    int twice = 2 * n;
    for (i = 0; i < n; i++)
        out[i][6] = twice - i;
#pragma mdh (+:total)
    for (i = 0; i < n; i++)
        total += out[i][6];
#pragma endscop
    printf("%d %d\n", i, total);
}

static void carried(int n)
{
    int seen = 0, unused;
    for (int round = 0; round < 3; round++) {
#pragma mdh
        for (int i = 0; i < n; i++) {
            unused = i;
            out[i][7] += seen++ + unused;
        }
    }
}

int main(void)
{
    fill();
#pragma mdh
    for (int i = 0; i < N; i++) {
        int v = in[i], k = 0, maybe;
        if (DEBUG)
            printf("%d\n", v);
        while (k * k < v + 20) {
            if (++k == 3)
                continue;
            if (k > 5)
                break;
            out[i][0] += k;
        }
        do {
            if (k & 1)
                continue;
            out[i][1] += k;
        } while (k-- > 0);
        for (;;)
            if (++k > v)
                break;
        do {
            if (v < 0)
                break;
            out[i][2] = k;
        } while (0);
        if (v > 3)
            maybe = v;
        switch (v & 7) {
        case 0:
        case 1:
            out[i][3] += 1;
            __attribute__((fallthrough));
        default:
            out[i][3] += 10;
            break;
        case 2 ... 4: {
            int square = v * v;
            out[i][3] = square;
            break;
        }
        case 5:
            continue;
        case 6:;
        }
    unused_label:
        for (unsigned left = i; left--;)
            out[i][4] += left;
        out[i][5] = v > 3 ? maybe : 0;
    }
    ranges(0);
    ranges(N);
    carried(N);
    SHOW(out);
    return 0;
}
