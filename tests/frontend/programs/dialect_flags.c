/* Flags that change what C means. */
/* flags: -funsigned-char -fshort-enums -fwrapv -std=gnu11 */
#include "data.h"

enum level { LOW, HIGH = 200 };
static struct { enum level level; char letter; } marks[N];
static long out[N][5];

int main(void)
{
    int rising = 2147483640;
    fill();
#pragma mdh
    for (int i = 0; i < N; i++) {
        int big = in[i] * 2000000000;
        marks[i].level = in[i];
        marks[i].letter = in[i];
        out[i][0] = marks[i].level + marks[i].letter + '\xf0';
        out[i][1] = big + 2000000000 > big;
        out[i][2] = big - 2000000000;
    }
#pragma mdh
    for (int i = 0; i < N; i++)
        out[i][3] = ++rising < 0;
    rising = -2147483647 - 1;
#pragma mdh
    for (int i = 0; i < N; i++)
        out[i][4] = -(rising + i) < i;
    unsigned char total = 0; /* the last vector's lanes are chosen by a mask of bytes */
#pragma mdh schedule(vectorize(i))
    for (int i = 0; i < N; i++)
        total += in[i];
    SHOW(marks), SHOW(out), SHOW(total);
    return 0;
}
