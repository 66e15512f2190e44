/* A 5x5 Gaussian blur.
 *
 * Two loops reduce into the same scalar, and statements stand between the loops. */
#include "sample.h"

static const float weight[5][5] = {
    {1,  4,  6,  4, 1},
    {4, 16, 24, 16, 4},
    {6, 24, 36, 24, 6},
    {4, 16, 24, 16, 4},
    {1,  4,  6,  4, 1},
};

void blur(int height, int width, float image[height + 4][width + 4], float blurred[height][width])
{
#pragma mdh ( , , +:sum, +:sum )
    for (int y = 0; y < height; ++y)
        for (int x = 0; x < width; ++x) {
            float sum = 0;
            for (int dy = 0; dy < 5; ++dy)
                for (int dx = 0; dx < 5; ++dx)
                    sum += weight[dy][dx] * image[y + dy][x + dx];
            blurred[y][x] = sum / 256;
        }
}

enum { HEIGHT = 1080, WIDTH = 1920 };
static float image[HEIGHT + 4][WIDTH + 4], blurred[HEIGHT][WIDTH];

int main(void)
{
    FILL(float, image, 256);
    TIME(blur(HEIGHT, WIDTH, image, blurred));
    print_digest(blurred, sizeof blurred);
}
