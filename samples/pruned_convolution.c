/* A convolution of which nine weights in ten are zero, written in dense notation.
 *
 * The first region compresses the weights: conversion is an assignment to a `new` array. The second then runs over
 * just the weights that are left. Any other compiler ignores the clauses, and runs the dense loops. */
#include <stdlib.h>

#include "sample.h"

enum { IN = 64, OUT = 64, SIDE = 56 };

static float trained[OUT][IN][3][3], W[OUT][IN][3][3];
static float image[IN][SIDE + 2][SIDE + 2], result[OUT][SIDE][SIDE];

/* The weights of each filter, as a list of their channels, rows and columns. */
struct {
    int *pos;
    short *channel, *row, *column;
    float *weight;
} kept;
#define FILTERS \
    levels(dense(0), compressed(1, kept.pos, kept.channel), singleton(2, kept.row), singleton(3, kept.column), kept.weight)

static void compress(void)
{
#pragma mdh sparse(W: new FILTERS)
    for (int o = 0; o < OUT; ++o)
        for (int c = 0; c < IN; ++c)
            for (int r = 0; r < 3; ++r)
                for (int s = 0; s < 3; ++s)
                    W[o][c][r][s] = trained[o][c][r][s] == 9 ? (float)(1 + (o + c) % 3) : 0;
}

static void convolve(void)
{
#pragma mdh sparse(W: FILTERS)
    for (int o = 0; o < OUT; ++o)
        for (int c = 0; c < IN; ++c)
            for (int r = 0; r < 3; ++r)
                for (int s = 0; s < 3; ++s)
                    for (int y = 0; y < SIDE; ++y)
                        for (int x = 0; x < SIDE; ++x)
                            result[o][y][x] += W[o][c][r][s] * image[c][y + r][x + s];
}

int main(void)
{
    FILL(float, trained, 10);
    FILL(float, image, 10);
    compress();
    TIME(convolve());
    print_digest(result, sizeof result);
    free(kept.pos), free(kept.channel), free(kept.row), free(kept.column), free(kept.weight);
}
