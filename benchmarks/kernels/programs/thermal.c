/* The temperature of a chip under a map of its power. Its edges are insulated. */
#include "harness.h"

typedef struct {
    int rows, columns;
    float capacity, along, across, upwards, ambient;
    float *temperature, *next, *power;
} Chip;

static void simulate(Chip *chip, int steps)
{
    float *now = chip->temperature, *next = chip->next;
    int rows = chip->rows, columns = chip->columns;
#pragma mdh
    for (int step = 0; step < steps; step++) {
#pragma omp parallel for
        for (int r = 0; r < rows; r++) {
            const float *row = now + (size_t)r * columns, *power = chip->power + (size_t)r * columns;
            const float *above = r ? row - columns : row, *below = r < rows - 1 ? row + columns : row;
            float *out = next + (size_t)r * columns;
#define RELAXED(c, left, right)                                                           \
    row[c] + chip->capacity * (power[c] + chip->along * (left + right - 2 * row[c]) +     \
                               chip->across * (above[c] + below[c] - 2 * row[c]) +        \
                               chip->upwards * (chip->ambient - row[c]))
            out[0] = RELAXED(0, row[0], row[1]);
#pragma omp simd
            for (int c = 1; c < columns - 1; c++)
                out[c] = RELAXED(c, row[c - 1], row[c + 1]);
            out[columns - 1] = RELAXED(columns - 1, row[columns - 2], row[columns - 1]);
        }
        float *old = now;
        now = next, next = old;
    }
    chip->temperature = now, chip->next = next;
}

int main(void)
{
    Chip chip = {256 * SCALE, 256 * SCALE, 0.1f, 1.1f, 0.9f, 0.01f, 300};
    size_t count = (size_t)chip.rows * chip.columns;
    chip.temperature = random_floats(count, 320, 340), chip.next = random_floats(count, 0, 0);
    chip.power = random_floats(count, 0, 1);
    TIMED simulate(&chip, 12 * SCALE + 1);
    SUMMARY("temperature", count, chip.temperature[at] - 330);
}
