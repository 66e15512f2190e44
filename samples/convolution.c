/* A convolution layer with 3x3 filters, as neural networks use it.
 *
 * Seven loops: four are independent, and three add into one scalar. mdhcc knows nothing of convolutions; it tiles
 * this nest by the same rules as the matrix product. */
#include "sample.h"

void convolve(int batch, int outputs, int inputs, int size, float image[batch][inputs][size + 2][size + 2],
              float filter[outputs][inputs][3][3], float result[batch][outputs][size][size])
{
#pragma mdh ( , , , , +:sum, +:sum, +:sum )
    for (int n = 0; n < batch; ++n)
        for (int k = 0; k < outputs; ++k)
            for (int y = 0; y < size; ++y)
                for (int x = 0; x < size; ++x) {
                    float sum = 0;
                    for (int c = 0; c < inputs; ++c)
                        for (int r = 0; r < 3; ++r)
                            for (int s = 0; s < 3; ++s)
                                sum += image[n][c][y + r][x + s] * filter[k][c][r][s];
                    result[n][k][y][x] = sum;
                }
}

enum { BATCH = 4, OUTPUTS = 64, INPUTS = 64, SIZE = 56 };
static float image[BATCH][INPUTS][SIZE + 2][SIZE + 2], filter[OUTPUTS][INPUTS][3][3];
static float result[BATCH][OUTPUTS][SIZE][SIZE];

int main(void)
{
    FILL(float, image, 16);
    FILL(float, filter, 16);
    TIME(convolve(BATCH, OUTPUTS, INPUTS, SIZE, image, filter, result));
    print_digest(result, sizeof result);
}
