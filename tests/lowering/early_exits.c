/* Lanes leave an inner loop each in their own time. Nothing may be read, divided or stored for one that has left. */
#include "driver.h"

static void collatz(int n, const uint32_t *in, uint32_t *out)
{
#pragma mdh schedule(vectorize(i); unroll(i:2))
    for (int i = 0; i < n; ++i) {
        uint32_t value = in[i] + 1, steps = 0;
        while (value != 1 && steps < 60)
            value = value % 2 ? 3 * value + 1 : value / 2, ++steps;
        out[i] = 1000 * steps + value;
    }
}

/* The last row is short of its length, and ends at a page that faults. */
static void search(int n, const uint32_t *rows, uint32_t *out)
{
#pragma mdh schedule(vectorize(i))
    for (int i = 0; i < n; ++i) {
        int k;
        for (k = 0; k < 9; ++k) {
            if (rows[9 * i + k] % 4 == 0)
                break;
            out[i] += 1000 / (rows[9 * i + k] % 4);
        }
        out[i] ^= k;
    }
}

/* The other branch needs `x` as it was, and so does the outer loop of the lanes that skip the inner one. */
static uint32_t nested(int n, const uint32_t *in, uint32_t *out)
{
    uint32_t total = 0;
#pragma mdh schedule(vectorize(i); unroll(i:2))
    for (int i = 0; i < n; ++i) {
        uint32_t x = in[i], y = 1;
        if (x % 3)
            for (int round = 0; round < 5; ++round) {
                for (uint32_t left = x % 7; left; --left) {
                    if (y % 5 == 0)
                        continue;
                    y = y * 3 + left, total += y;
                    if (y % 11 == 3)
                        break;
                }
                if ((x = x * 5 + y) % 4 == 1)
                    break;
                y += round;
            }
        else
            y = x + 7;
        out[i] += y;
    }
    return total;
}

static void run(const int *sizes)
{
    int n = sizes[0];
    ARRAY(uint32_t, in, n, 1000, WHOLE);
    ARRAY(uint32_t, rows, n ? 9 * n - 8 : 0, 1000, WHOLE);
    ARRAY(uint32_t, out, n, 1000, WHOLE);
    if (n)
        rows[9 * n - 9] = 0;
    collatz(n, in, out), search(n, rows, out);
    printf("%u", nested(n, in, out));
    DIGEST(out);
}

static const int runs[][1] = {{0}, {1}, {3}, {7}, {8}, {9}, {16}, {17}, {33}, {100}, {1000}, {100001}};
MAIN(runs)
