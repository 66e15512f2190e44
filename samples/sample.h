/* What the samples share: inputs, a clock and a digest of the result. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

/* A pseudo-random whole number below `limit`. Sums of these are exact, so every build prints the same digest. */
static inline int draw(int limit)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (int)(state >> 16) % limit;
}

/* Fills a whole array, of any rank, whose elements have the given type. */
#define FILL(type, array, limit)                                  \
    for (size_t at = 0; at < sizeof(array) / sizeof(type); ++at)  \
        ((type *)(array))[at] = (type)draw(limit)

static inline double seconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Runs a statement three times, and prints the shortest time on stderr. */
#define TIME(statement)                                           \
    do {                                                          \
        double best = 1e9;                                        \
        for (int round = 0; round < 3; ++round) {                 \
            double start = seconds();                             \
            statement;                                            \
            double taken = seconds() - start;                     \
            best = taken < best ? taken : best;                   \
        }                                                         \
        fprintf(stderr, "time: %.3f ms\n", best * 1e3);           \
    } while (0)

/* Prints a hash of every byte of a result. */
static inline void print_digest(const void *result, size_t bytes)
{
    uint64_t hash = 14695981039346656037u;
    for (size_t at = 0; at < bytes; ++at)
        hash = (hash ^ ((const unsigned char *)result)[at]) * 1099511628211u;
    printf("digest: %016llx\n", (unsigned long long)hash);
}
