/* Sharpens a PPM image by an unsharp mask: what a blur would remove is added three more times.
 *
 * Each stage is a plain nest over the whole image, whose 8-bit channels are interleaved. `temp` names the arrays that
 * only carry values between the stages, so that mdhcc need not fill them. */
#include "filter.h"

static int binomial(int a, int b, int c, int d, int e) { return a + 4 * b + 6 * c + 4 * d + e; }

static void sharpen(Image source, Image result)
{
    int h = source.height, w = source.width;
    uint8_t (*in)[w][3] = (void *)source.pixels, (*out)[w][3] = (void *)result.pixels;
    uint8_t (*padded)[w + 4][3] = allocate((h + 4) * sizeof *padded);
    uint16_t (*across)[w][3] = allocate((h + 4) * sizeof *across);
    uint8_t (*blurred)[w][3] = allocate(h * sizeof *blurred);

#pragma mdh temp(padded, across, blurred)
    {
        for (int y = 0; y < h + 4; ++y)
            for (int x = 0; x < w + 4; ++x)
                for (int c = 0; c < 3; ++c)
                    padded[y][x][c] = in[clamp(y - 2, 0, h - 1)][clamp(x - 2, 0, w - 1)][c];
        for (int y = 0; y < h + 4; ++y)
            for (int x = 0; x < w; ++x)
                for (int c = 0; c < 3; ++c)
                    across[y][x][c] = binomial(padded[y][x][c], padded[y][x + 1][c], padded[y][x + 2][c],
                                               padded[y][x + 3][c], padded[y][x + 4][c]);
        for (int y = 0; y < h; ++y)
            for (int x = 0; x < w; ++x)
                for (int c = 0; c < 3; ++c)
                    blurred[y][x][c] = (binomial(across[y][x][c], across[y + 1][x][c], across[y + 2][x][c],
                                                 across[y + 3][x][c], across[y + 4][x][c]) + 128) >> 8;
        for (int y = 0; y < h; ++y)
            for (int x = 0; x < w; ++x)
                for (int c = 0; c < 3; ++c)
                    out[y][x][c] = clamp(in[y][x][c] + 3 * (in[y][x][c] - blurred[y][x][c]), 0, 255);
    }
    free(padded), free(across), free(blurred);
}

int main(int argc, char **argv) { return run_filter(argc, argv, COLOUR, sharpen); }
