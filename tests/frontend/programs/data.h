/* Test data, and a digest of results. */
#include <stdio.h>

enum { N = 37 };
static int in[N * N];
static float real[N * N];

static void fill(void)
{
    unsigned seed = 11;
    for (int i = 0; i < N * N; i++) {
        seed = seed * 69069u + 1;
        in[i] = (int)(seed >> 16) % 41 - 20;
        real[i] = in[i] / 4.0f;
    }
}

static void digest(int line, const void *start, size_t size)
{
    unsigned long hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = hash * 1000003 + ((const unsigned char *)start)[i];
    printf("line %d: %lx\n", line, hash);
}

#define SHOW(object) digest(__LINE__, &(object), sizeof(object))
