/* Reads and writes binary PGM (grey) and PPM (colour) files. Any failure ends the program with a message. */
#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GREY = 1, COLOUR = 3 };

typedef struct {
    int height, width, channels;
    uint8_t *pixels; /* row by row, with a pixel's channels side by side */
} Image;

static inline _Noreturn void fail(const char *subject, const char *problem)
{
    fprintf(stderr, "%s: %s\n", subject, problem);
    exit(1);
}

static inline void *allocate(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        fail("malloc", strerror(errno));
    return memory;
}

static inline size_t image_bytes(Image image) { return (size_t)image.height * image.width * image.channels; }

static inline Image new_image(int height, int width, int channels)
{
    Image image = {height, width, channels, NULL};
    image.pixels = allocate(image_bytes(image));
    return image;
}

/* A comment runs from '#' to the end of its line, and counts as that line end. */
static inline int header_character(FILE *file)
{
    int c = getc(file);
    if (c == '#')
        while (c != '\n' && c != '\r' && c != EOF)
            c = getc(file);
    return c;
}

/* Takes just one white space after the number, since the first pixel may look like another. */
static inline int header_number(FILE *file, const char *path, const char *problem)
{
    int c, number = 0;
    do
        c = header_character(file);
    while (isspace(c));
    for (; isdigit(c) && number <= UINT16_MAX; c = header_character(file))
        number = 10 * number + (c - '0');
    if (c == EOF)
        fail(path, "the file ends in its header");
    if (!isspace(c) || number < 1 || number > UINT16_MAX)
        fail(path, problem);
    return number;
}

/* The next value, which takes two bytes if `white` does, scaled to 8 bits. */
static inline uint8_t read_value(FILE *file, const char *path, int white)
{
    int high = white > 255 ? getc(file) : 0, low = getc(file), value = 256 * high + low;
    if (high == EOF || low == EOF)
        fail(path, ferror(file) ? strerror(errno) : "the file ends before its last pixel");
    if (value > white)
        fail(path, "a pixel exceeds the header's maximum value");
    return (uint8_t)((value * 255 + white / 2) / white);
}

static inline Image read_image(const char *path, int channels)
{
    FILE *file = fopen(path, "rb");
    char magic[3] = "";
    if (!file || (!fgets(magic, sizeof magic, file) && ferror(file)))
        fail(path, strerror(errno));
    if (strcmp(magic, channels == GREY ? "P5" : "P6"))
        fail(path, channels == GREY ? "not a binary PGM file, which starts with P5"
                                    : "not a binary PPM file, which starts with P6");
    int width = header_number(file, path, "the width must be a number from 1 to 65535");
    int height = header_number(file, path, "the height must be a number from 1 to 65535");
    int white = header_number(file, path, "the maximum value must be a number from 1 to 65535");

    Image image = new_image(height, width, channels);
    for (size_t at = 0; at < image_bytes(image); ++at)
        image.pixels[at] = read_value(file, path, white);
    fclose(file);
    return image;
}

static inline void write_image(const char *path, Image image)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        fail(path, strerror(errno));
    fprintf(file, "%s\n%d %d\n255\n", image.channels == GREY ? "P5" : "P6", image.width, image.height);
    if (fwrite(image.pixels, 1, image_bytes(image), file) < image_bytes(image) || fclose(file))
        fail(path, strerror(errno));
}
