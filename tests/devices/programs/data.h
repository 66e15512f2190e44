/* Small whole numbers, so that any grouping of a sum gives the same bits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned seed = 1;

static inline int draw(int count) { return (int)((seed = seed * 69069u + 1) >> 16) % count; }

/* Exactly `count` elements, so that a sanitizer or an emulator sees any access past them. */
#define NEW(type, count, value) \
  ({ long n_ = (count); type *p_ = malloc(n_ * sizeof(type) + !n_); for (long i_ = 0; i_ < n_; i_++) p_[i_] = (value); p_; })
#define SMALL (draw(7) - 3)
#define COUNT(array) (int)(sizeof array / sizeof *array)

static inline void show(const char *name, const void *start, long bytes) {
  unsigned long hash = 0;
  for (long i = 0; i < bytes; i++) hash = hash * 1000003 + ((const unsigned char *)start)[i];
  printf("%s %lx\n", name, hash);
}
#define SHOW(array, count) show(#array, array, (count) * (long)sizeof *array)
