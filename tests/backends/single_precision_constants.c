/* -fsingle-precision-constant narrows the user's constants, but must not narrow those of generated code. */
#include "../frontend/programs/data.h"

static double out[N];

int main(void)
{
    fill();
#pragma mdh
    for (int i = 0; i < N; i++)
        out[i] = in[i] * ((double)1 / 3) + 0.1;
    SHOW(out);
    return 0;
}
