/* Inputs and digests for whole arrays of any rank. */
#include <stdio.h>

/* Whole numbers from low to high, which keep any regrouping of a sum exact. */
#define FILL(type, array, low, high) \
  for (size_t at = 0; at < sizeof array / (sizeof(type)); at++) ((type *)array)[at] = (type)draw(low, high)

/* A digest of the values, to which a zero's sign makes no difference. As `unsigned char`, of the bits. */
#define SHOW(type, array) \
  do { \
    unsigned long digest = 0; \
    for (size_t at = 0; at < sizeof array / (sizeof(type)); at++) \
      digest = digest * 1000003 + (unsigned long)(long)(((type *)array)[at] * 1048576.0); \
    printf("%s %lx\n", #array, digest); \
  } while (0)

/* A loop in which `size` takes each of the listed values. None may be negative. */
#define FOR_EACH(size, ...) \
  for (int sizes[] = {__VA_ARGS__, -1}, *each = sizes, size; (size = *each) >= 0; each++)

static inline int draw(int low, int high) {
  static unsigned seed = 1;
  seed = seed * 69069u + 1;
  return low + (int)(seed >> 16) % (high - low + 1);
}
