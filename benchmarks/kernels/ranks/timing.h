/* Each program takes its sizes as arguments, and prints a weighted sum of its result and then its shortest time. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double *whole_numbers(long count)
{
    static unsigned state = 1;
    double *numbers = malloc(count * sizeof *numbers);
    for (long at = 0; at < count; ++at)
        numbers[at] = (state = state * 1664525 + 1013904223) >> 28;
    return numbers;
}

static double now(void)
{
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

#define TIME(calls, statement, result, count)      \
    do {                                           \
        double best = 1e9, sum = 0;                \
        for (int call = calls; call > 0; --call) { \
            double start = now();                  \
            statement;                             \
            double taken = now() - start;          \
            best = taken < best ? taken : best;    \
        }                                          \
        for (long at = 0; at < count; ++at)        \
            sum += result[at] * (1 + at % 1009);   \
        printf("%.17g %f\n", sum, best);           \
    } while (0)
