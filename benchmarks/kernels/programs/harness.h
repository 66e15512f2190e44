/* What the programs share. Each prints its time, and then numbers that sum up its results. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The tests run the programs with a smaller one. */
#ifndef SCALE
#define SCALE 8
#endif

static inline uint32_t random_bits(void)
{
    static uint64_t state = 1;
    return (state = state * 6364136223846793005u + 1442695040888963407u) >> 32;
}

static inline float uniform(float low, float high)
{
    return low + (high - low) * (random_bits() >> 20) / 4096;
}

static inline float *random_floats(size_t count, float low, float high)
{
    float *array = malloc(count * sizeof *array);
    for (size_t at = 0; at < count; ++at)
        array[at] = uniform(low, high);
    return array;
}

static inline double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

#define TIMED for (double start = seconds(), once = 1; once; once = 0, printf("seconds %.6f\n", seconds() - start))

/* The weights make it matter where a value stands. */
#define SUMMARY(name, count, element)                         \
    do {                                                      \
        double total = 0;                                     \
        for (size_t at = 0; at < (size_t)(count); ++at)       \
            total += fabs((double)(element)) * (1 + at % 17); \
        printf("%s %.17g\n", name, total);                    \
    } while (0)
