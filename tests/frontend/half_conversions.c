/* Every 16-bit pattern widened, and narrowed again from around each tie. The schedules ask for lanes, or for none. */
#include <stdio.h>
#include <string.h>

#define N (65536 * 8)
static HALF every[N], narrow[2][N];
static float floats[N], wide[2][N];

static void convert(void) {
#pragma mdh exact schedule(vectorize(i))
  for (int i = 0; i < N; i++) wide[0][i] = every[i], narrow[0][i] = floats[i];
#pragma mdh exact schedule(unroll(i:2))
  for (int i = 0; i < N; i++) wide[1][i] = every[i], narrow[1][i] = floats[i];
}

#ifdef FROM_DOUBLE
static double doubles[N];
static void from_double(void) {
  for (int i = 0; i < N; i++) doubles[i] = floats[i & ~7] * (1 + (i % 8 - 4) * 0x1p-52);
#pragma mdh exact
  for (int i = 0; i < N; i++) narrow[1][i] = doubles[i];
}
#endif

static void show(const void *data, size_t size) {
  unsigned long hash = 0;
  for (size_t at = 0; at < size; at++) hash = hash * 1000003 + ((const unsigned char *)data)[at];
  printf("%lx\n", hash);
}

int main(void) {
  unsigned random = 1;
  for (int i = 0; i < N; i++) {
    unsigned short pattern[2] = {i / 8, i / 8 + 1};
    HALF pair[2];
    memcpy(pair, pattern, sizeof pair);
    memcpy(&every[i], pattern, sizeof *every);
    float tie = pair[0] / 2.0f + pair[1] / 2.0f;
    unsigned bits;
    memcpy(&bits, &tie, sizeof bits);
    bits = i % 8 < 3 ? bits + (i % 8 == 1) - (i % 8 == 2) : (random = random * 1664525 + 1013904223);
    if (i % 8 == 7 || tie != tie) bits = (unsigned)pattern[0] << 16 | (tie != tie);
    memcpy(&floats[i], &bits, sizeof bits);
  }
  convert();
  for (int i = 0; i < 2 * N; i++) /* compilers differ in which NaNs they make quiet */
    if (wide[i % 2][i / 2] != wide[i % 2][i / 2]) wide[i % 2][i / 2] = 12345;
  show(wide, sizeof wide), show(narrow, sizeof narrow);
#ifdef FROM_DOUBLE
  from_double(), show(narrow, sizeof narrow);
#endif
  return 0;
}
