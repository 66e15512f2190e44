/* Marks the corners in a PGM image in white, by Harris's measure, in whole numbers.
 *
 * Each of the nine stages is a plain nest over the whole image. A stage that reads a 3x3 window leaves an image that
 * is smaller by two, so the first one adds a border. */
#include "filter.h"

enum { THRESHOLD = 400 };

#define NEW_PLANE(type, name, margin) type (*name)[w + margin] = allocate((h + margin) * sizeof *name)
#define EACH_PIXEL(margin)               \
    for (int y = 0; y < h + margin; ++y) \
        for (int x = 0; x < w + margin; ++x)
#define WINDOW_SUM(a)                                                                                      \
    (a[y][x] + a[y][x + 1] + a[y][x + 2] + a[y + 1][x] + a[y + 1][x + 1] + a[y + 1][x + 2] + a[y + 2][x] + \
     a[y + 2][x + 1] + a[y + 2][x + 2])

static int sobel(int first, int middle, int last) { return (first + 2 * middle + last) / 8; }

static void mark_corners(Image source, Image result)
{
    int h = source.height, w = source.width;
    uint8_t (*in)[w] = (void *)source.pixels, (*out)[w] = (void *)result.pixels;
    NEW_PLANE(uint8_t, padded, 6);
    NEW_PLANE(int16_t, gx, 4);
    NEW_PLANE(int16_t, gy, 4);
    NEW_PLANE(int16_t, xx, 4);
    NEW_PLANE(int16_t, yy, 4);
    NEW_PLANE(int16_t, xy, 4);
    NEW_PLANE(int32_t, response, 2);
    NEW_PLANE(uint8_t, corner, 2);

#pragma mdh temp(padded, gx, gy, xx, yy, xy, response, corner)
    {
        EACH_PIXEL(6) padded[y][x] = in[clamp(y - 3, 0, h - 1)][clamp(x - 3, 0, w - 1)];

        EACH_PIXEL(4) gx[y][x] = sobel(padded[y][x + 2] - padded[y][x], padded[y + 1][x + 2] - padded[y + 1][x],
                                       padded[y + 2][x + 2] - padded[y + 2][x]);
        EACH_PIXEL(4) gy[y][x] = sobel(padded[y + 2][x] - padded[y][x], padded[y + 2][x + 1] - padded[y][x + 1],
                                       padded[y + 2][x + 2] - padded[y][x + 2]);

        EACH_PIXEL(4) xx[y][x] = gx[y][x] * gx[y][x];
        EACH_PIXEL(4) yy[y][x] = gy[y][x] * gy[y][x];
        EACH_PIXEL(4) xy[y][x] = gx[y][x] * gy[y][x];

        /* Large where the gradients in a window point in several directions. */
        EACH_PIXEL(2) {
            int a = WINDOW_SUM(xx) >> 4, b = WINDOW_SUM(xy) >> 4, c = WINDOW_SUM(yy) >> 4;
            response[y][x] = a * c - b * b - ((a + c) * (a + c) >> 4);
        }
        EACH_PIXEL(2) corner[y][x] = response[y][x] > THRESHOLD;
        EACH_PIXEL(0) out[y][x] = WINDOW_SUM(corner) ? 255 : in[y][x] / 2;
    }
    free(padded), free(gx), free(gy), free(xx), free(yy), free(xy), free(response), free(corner);
}

int main(int argc, char **argv) { return run_filter(argc, argv, GREY, mark_corners); }
