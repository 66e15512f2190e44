/* setup: gcc */
#include <stdio.h>
int *kept[2], total[9];
int main(void)
{
#pragma mdh
    for (int i = 0; i < 4; i++) {
        int local[2] = {i, 3};
        kept[1] = local;
        total[i] = local[i & 1];
    }
    printf("%d %d\n", total[2], total[3]);
}
