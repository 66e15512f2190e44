/* Motion estimation: each block of a frame searches the frame before for its least sum of absolute differences. */
#include "harness.h"

enum { BLOCK = 16, RANGE = 16 };

typedef struct {
    int width, height;
    size_t stride;
    uint8_t *pixels; /* with a margin of RANGE all round */
} Frame;

typedef struct {
    int16_t dx, dy;
    uint32_t cost;
} Motion;

static inline uint32_t difference(const uint8_t *a, const uint8_t *b, size_t stride)
{
    uint32_t sum = 0;
    for (int y = 0; y < BLOCK; y++, a += stride, b += stride)
        for (int x = 0; x < BLOCK; x++)
            sum += abs(a[x] - b[x]);
    return sum;
}

static void estimate(const Frame *now, const Frame *before, Motion *motions)
{
    int across = now->width / BLOCK, down = now->height / BLOCK;
#pragma mdh
#pragma omp parallel for collapse(2)
    for (int by = 0; by < down; by++)
        for (int bx = 0; bx < across; bx++) {
            size_t corner = by * BLOCK * now->stride + bx * BLOCK;
            Motion best = {0, 0, UINT32_MAX};
            for (int dy = -RANGE; dy <= RANGE; dy++)
                for (int dx = -RANGE; dx <= RANGE; dx++) {
                    const uint8_t *candidate = before->pixels + corner + dy * (long)now->stride + dx;
                    uint32_t cost = difference(now->pixels + corner, candidate, now->stride);
                    if (cost < best.cost)
                        best = (Motion){dx, dy, cost};
                }
            motions[by * across + bx] = best;
        }
}

static Frame new_frame(int width, int height, int shift)
{
    size_t stride = width + 2 * RANGE, rows = height + 2 * RANGE;
    uint8_t *all = malloc(stride * rows);
    for (size_t at = 0; at < stride * rows; at++)
        all[at] = ((at % stride + shift) * (at / stride + 2 * shift) >> 5) + random_bits() % 8;
    return (Frame){width, height, stride, all + RANGE * stride + RANGE};
}

int main(void)
{
    enum { FRAMES = 5 };
    int width = 160 * SCALE, height = 96 * SCALE, blocks = width * height / (BLOCK * BLOCK);
    Motion *motions = calloc(FRAMES * blocks, sizeof *motions);
    Frame frames[FRAMES];
    for (int f = 0; f < FRAMES; f++)
        frames[f] = new_frame(width, height, 3 * f);
    TIMED for (int f = 1; f < FRAMES; f++)
        estimate(&frames[f], &frames[f - 1], motions + f * blocks);
    SUMMARY("costs", FRAMES * blocks, motions[at].cost);
    SUMMARY("motions", FRAMES * blocks, motions[at].dx + 100 * motions[at].dy);
}
