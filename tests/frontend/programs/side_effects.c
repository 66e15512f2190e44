/* Side effects inside expressions, and the order in which they happen. */
#include "data.h"

#define LARGER(a, b) ({ __typeof__(a) a_ = (a); __auto_type b_ = (b); a_ > b_ ? a_ : b_; })
#define SWAP(a, b) do { int swapped = a; a = b; b = swapped; } while (0)

static int out[N][16], packed[N], links[N], ticket;

static int take(void) { return ticket++; }
static int pair(int a, int b) { return a * 1000 + b; }

int main(void)
{
    fill();
    int used = 0, *to = packed, last = -1;
#pragma mdh
    for (int i = 0; i < N; i++) {
        int a = in[i], b = in[i + 1], c;
        unsigned char narrow;
        out[i][0] = a++ + --b;
        out[i][1] = c = narrow = a * 40;
        out[i][2] = a > 0 && b++ > 0;
        out[i][3] = a > 0 || (c += 2) > 9;
        out[i][4] = a & 1 ? b++ : c--;
        out[i][5] = (a += 3, b -= a, a * b);
        out[i][6] = LARGER(a++, LARGER(b, c)) + 1;
        out[i][7] = a-- ?: 5;
        SWAP(a, b);
        out[i][8] = a * 100 + b * 10 + c;
        out[i][9] = out[i][0]++;
        out[i][10] = (out[i][1] += 2) * 3;
        out[i][11] = pair(take(), take());
        a > b ? (void)used++ : (void)0;
        (void)(b > 0 && (*to++ = b));
        last = links[links[0]] = i % 5 + 1;
        links[0] = 0;
    }
    SHOW(out);
    SHOW(packed);
    SHOW(links);
    printf("%d %d %d %d\n", used, (int)(to - packed), last, ticket);
    return 0;
}
