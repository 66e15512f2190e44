/* Gives a generated program its arrays, and prints one line for each run: the sizes, and a digest of each output. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAIR_OF(type) struct pair_of_##type { type first, second; }
PAIR_OF(float); PAIR_OF(double);
PAIR_OF(int8_t); PAIR_OF(int16_t); PAIR_OF(int32_t); PAIR_OF(int64_t);
PAIR_OF(uint8_t); PAIR_OF(uint16_t); PAIR_OF(uint32_t); PAIR_OF(uint64_t);

static uint64_t state = 1;
static size_t row; /* of the table of sizes */

static inline uint32_t draw(uint32_t limit)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 32) * limit >> 32;
}

static inline long at_least_0(long extent) { return extent > 0 ? extent : 0; }

/* What a run-time stride has beyond the least that it needs. */
static inline int gap(void) { return draw(2) ? 0 : 1 + draw(2); }

enum { FENCE = 1 << 16, MOST_BLOCKS = 128 };
static struct { char *start; size_t bytes; } blocks[MOST_BLOCKS];
static int block_count;

/* One end of the memory touches a page that faults. Under ASan, malloc watches both ends. */
static __attribute__((noinline)) void *allocate(size_t bytes)
{
#ifdef SANITIZED
    return blocks[block_count++].start = malloc(bytes);
#else
    size_t inside = (bytes + FENCE - 1) / FENCE * FENCE, whole = inside + 2 * FENCE;
    char *start = mmap(NULL, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || (inside && mprotect(start + FENCE, inside, PROT_READ | PROT_WRITE)))
        abort();
    blocks[block_count].start = start;
    blocks[block_count++].bytes = whole;
    return start + FENCE + (draw(4) ? inside - bytes : 0);
#endif
}

static void release_all(void)
{
    while (block_count) {
        --block_count;
#ifdef SANITIZED
        free(blocks[block_count].start);
#else
        munmap(blocks[block_count].start, blocks[block_count].bytes);
#endif
    }
}

enum Filling { NATURAL, WHOLE, FRACTIONS, FRACTIONS_AND_NANS };

/* Out of line, so that a program's many arrays cost its builds little. */
#define SHARED static __attribute__((noinline, unused))

SHARED double draw_value(int magnitude, enum Filling filling, int is_signed, int is_float)
{
    double whole = filling == NATURAL || !is_signed ? draw(magnitude + 1) : (double)draw(2 * magnitude + 1) - magnitude;
    if (!is_float || filling < FRACTIONS)
        return whole;
    return filling == FRACTIONS_AND_NANS && !draw(500) ? NAN : whole * draw(1000) / 997;
}

#define IS_FLOAT(type) ((type)0.5 != 0)

#define ARRAY(type, name, count, magnitude, filling)                                  \
    size_t name##_count = count;                                                      \
    type *name = allocate(name##_count * sizeof *name);                               \
    for (size_t at = 0; at < name##_count; ++at) {                                    \
        double value = draw_value(magnitude, filling, (type)-1 < 0, IS_FLOAT(type));  \
        name[at] = IS_FLOAT(type) ? (type)value : (type)(long)value;                  \
    }

/* After the first run, moves the smaller of two arrays into the larger, at its start or a few elements on. */
#define SOMETIMES_OVERLAP(a, b)                                                       \
    if (row && !draw(4)) {                                                            \
        size_t shift = draw(3);                                                       \
        if (a##_count + shift <= b##_count)                                           \
            a = b + shift;                                                            \
        else if (b##_count + shift <= a##_count)                                      \
            b = a + shift;                                                            \
    }

/* Pointers to the rows, the last row first. */
static inline void *rows_of(void *array, long height, long row_bytes)
{
    char **rows = allocate(at_least_0(height) * sizeof *rows);
    for (long at = 0; at < height; ++at)
        rows[at] = (char *)array + (height - 1 - at) * at_least_0(row_bytes);
    return rows;
}

/* C leaves open the sign of a NaN, and that of fmin(0, -0). */
SHARED uint64_t bits_of(double value)
{
    uint64_t bits = value != value;
    if (value < 0 || value > 0)
        memcpy(&bits, &value, sizeof bits);
    return bits;
}

#define DIGEST(name)                                                                            \
    do {                                                                                        \
        uint64_t hash = 0;                                                                      \
        for (size_t at = 0; at < name##_count; ++at) {                                          \
            hash += IS_FLOAT(__typeof__(*name)) ? bits_of(name[at]) : (uint64_t)name[at];       \
            hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15u + 1;                               \
        }                                                                                       \
        printf(" %s=%016llx", #name, (unsigned long long)hash);                                 \
    } while (0)

#define MAIN(runs)                                                         \
    int main(void)                                                         \
    {                                                                      \
        for (row = 0; row < sizeof runs / sizeof *runs; ++row) {           \
            for (size_t at = 0; at < sizeof *runs / sizeof(int); ++at)     \
                printf("%d ", runs[row][at]);                              \
            fflush(stdout);                                                \
            run(runs[row]);                                                \
            printf("\n");                                                  \
            release_all();                                                 \
        }                                                                  \
    }
