#include <stdio.h>

#include "blur.h"

enum { H = 600, W = 800 };
static float image[H * W], out[H * W];

int main(void)
{
    for (int i = 0; i < H * W; ++i)
        image[i] = (float)(i % 7);
    blur(H, W, image, out);
    printf("%g\n", out[H / 2 * W + W / 2]);
}
