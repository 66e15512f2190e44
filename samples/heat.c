/* Heat spreading through a plate, for many steps of time.
 *
 * The directive stands above the time loop, so mdhcc can take a part of the plate through several steps while that is
 * in cache. It sees through the exchange of the two pointers. */
#include "sample.h"

void spread(int steps, int n, double (*now)[n], double (*next)[n])
{
#pragma mdh
    while (steps-- > 0) {
        for (int i = 1; i < n - 1; ++i)
            for (int j = 1; j < n - 1; ++j)
                next[i][j] = 0.25 * (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1]);
        double (*old)[n] = now;
        now = next;
        next = old;
    }
}

enum { N = 1500 };
static double plate[N][N], spare[N][N];

int main(void)
{
    FILL(double, plate, 100);
    TIME(spread(40, N, plate, spare));
    print_digest(plate, sizeof plate);
}
