/* Clamped subscripts, a test for the border and run-time strides each have a shortcut and a general branch. */
#include "driver.h"

void kernel(int h, int w, int stride, const int32_t *in, int32_t out[h][w])
{
#pragma mdh ( , )
    for (int y = 0; y < h; ++y)
        for (int x = 0; x < w; ++x) {
            int left = x > 0 ? x - 1 : 0, right = x + 1 < w ? x + 1 : w - 1;
            if (y == 0 || y == h - 1)
                out[y][x] = -1;
            else
                out[y][x] = in[((y - 1) * w + left) * stride] - 2 * in[((y + 1) * w + right) * stride];
        }
}

static void run(const int *sizes)
{
    int h = sizes[0], w = sizes[1], stride = sizes[2];
    ARRAY(int32_t, in, (h * w - 1) * stride + 1, 99, WHOLE);
    ARRAY(int32_t, out, h * w, 3, WHOLE);
    kernel(h, w, stride, in, (void *)out);
    DIGEST(out);
}

static const int runs[][3] = {{1, 1, 1}, {3, 1, 2}, {3, 2, 1}, {4, 16, 1}, {5, 17, 3}, {9, 49, 1}, {700, 333, 1}, {700, 333, 2}};
MAIN(runs)
