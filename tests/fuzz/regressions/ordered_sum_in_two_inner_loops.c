/* setup: gcc --mdh-exact */
#include <stdio.h>
static float in[9][9][9], out[9];
int main(void)
{
    for (int at = 0; at < 9 * 9 * 9; ++at)
        in[at / 81][at / 9 % 9][at % 9] = 1.0f / (at + 1);
#pragma mdh schedule(unroll(i:2))
    for (int i = 0; i < 9; ++i) {
        float s = 0;
        for (int k = 0; k < 9; ++k)
            for (int l = 0; l < 9; ++l)
                s += in[i][k][l];
        out[i] = s;
    }
    printf("%a %a\n", out[0], out[8]);
}
