#include "blur.h"

void blur(int h, int w, const float *image, float *out)
{
#pragma mdh
    for (int y = 1; y < h - 1; ++y)
        for (int x = 1; x < w - 1; ++x) {
            float sum = 0;
            for (int r = -1; r <= 1; ++r)
                for (int s = -1; s <= 1; ++s)
                    sum += image[(y + r) * w + x + s];
            out[y * w + x] = sum;
        }
}
