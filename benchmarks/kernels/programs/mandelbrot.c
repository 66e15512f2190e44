/* A view of the Mandelbrot set's edge. */
#include "harness.h"

typedef struct {
    int width, height, limit;
    double left, top, pitch;
    uint16_t *counts;
} View;

static int escape_time(double re, double im, int limit)
{
    double x = 0, y = 0;
    int count = 0;
    while (count < limit && x * x + y * y <= 4) {
        double next = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next;
        count++;
    }
    return count;
}

static void render(View *v)
{
#pragma mdh
#pragma omp parallel for schedule(dynamic)
    for (int row = 0; row < v->height; row++)
        for (int column = 0; column < v->width; column++)
            v->counts[row * v->width + column] = escape_time(v->left + column * v->pitch, v->top - row * v->pitch, v->limit);
}

int main(void)
{
    View v = {128 * SCALE, 96 * SCALE, 500, -0.9, 0.3, 0.3 / (128 * SCALE)};
    v.counts = calloc(v.width * v.height, sizeof *v.counts);
    TIMED render(&v);
    SUMMARY("counts", v.width * v.height, v.counts[at]);
}
