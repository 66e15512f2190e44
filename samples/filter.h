/* What the image filters share: a command line, and a picture for when they are given none. */
#include "netpbm.h"
#include "sample.h"

enum { STREET_HEIGHT = 180, STREET_WIDTH = 320 };

static inline int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

/* The colour, as 0xRRGGBB, at a point of a street of houses under the sun. */
static inline int street(int y, int x)
{
    enum { GROUND = 150, HALF = 32 };
    static const struct { int middle, eaves, wall; } houses[] = {
        {52, 88, 0xe6d2a0}, {132, 62, 0xb4503c}, {212, 88, 0xdcdcd2}};

    if (y >= GROUND)
        return y >= 164 && y < 169 && x % 40 >= 10 && x % 40 < 30 ? 0xe6e6dc : 0x50505a;
    for (int i = 0; i < 3; ++i) {
        int aside = abs(x - houses[i].middle), below = y - houses[i].eaves;
        if (below < 0 && aside < HALF + 6 + below)
            return 0x463c46;
        if (below >= 0 && aside < HALF)
            return aside >= 8 && aside < 22 && below % 27 >= 10 && below % 27 < 25 ? 0x28466e : houses[i].wall;
    }
    if ((y - 42) * (y - 42) + (x - 272) * (x - 272) < 22 * 22)
        return 0xf5dc64;
    return 0x6496d2 + y / 3 * 0x010100;
}

/* The street, a little out of focus, repeated `times` in each direction. */
static inline Image draw_streets(int times, int channels)
{
    static uint8_t one[STREET_HEIGHT][STREET_WIDTH][COLOUR];
    for (int y = 0; y < STREET_HEIGHT; ++y)
        for (int x = 0; x < STREET_WIDTH; ++x) {
            int red = 0, green = 0, blue = 0;
            for (int near = 0; near < 9; ++near) {
                int colour = street(y + near / 3, x + near % 3);
                red += colour >> 16, green += colour >> 8 & 255, blue += colour & 255;
            }
            one[y][x][0] = channels == GREY ? (3 * red + 6 * green + blue) / 90 : red / 9;
            one[y][x][1] = green / 9;
            one[y][x][2] = blue / 9;
        }
    Image image = new_image(times * STREET_HEIGHT, times * STREET_WIDTH, channels);
    uint8_t *next = image.pixels;
    for (int y = 0; y < image.height; ++y)
        for (int x = 0; x < image.width; ++x)
            for (int c = 0; c < channels; ++c)
                *next++ = one[y % STREET_HEIGHT][x % STREET_WIDTH][c];
    return image;
}

/* The `main` of a filter whose result is an image like its input. */
static inline int run_filter(int argc, char **argv, int channels, void filter(Image in, Image out))
{
    if (argc != 1 && argc != 3) {
        fprintf(stderr,
                "usage: %s IN OUT       filter a binary %s file\n"
                "       %s --draw OUT   write a small test picture\n"
                "       %s              time the filter on a large one\n",
                argv[0], channels == GREY ? "PGM" : "PPM", argv[0], argv[0]);
        return 2;
    }
    Image in, out;
    if (argc == 1) {
        in = draw_streets(6, channels), out = new_image(in.height, in.width, channels);
        TIME(filter(in, out));
        print_digest(out.pixels, image_bytes(out));
    } else if (!strcmp(argv[1], "--draw")) {
        in = draw_streets(1, channels), out = (Image){0};
        write_image(argv[2], in);
    } else {
        in = read_image(argv[1], channels), out = new_image(in.height, in.width, channels);
        filter(in, out);
        write_image(argv[2], out);
    }
    free(in.pixels), free(out.pixels);
    return 0;
}
