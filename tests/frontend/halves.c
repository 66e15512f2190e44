/* Where 16-bit arithmetic rounds. HALF is the type, and K(x) a constant of it. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#define N 600
typedef HALF half;
typedef struct { half re, im; float weight; } Pair;
static half A[N], B[N], C[N], H[24][N];
static float F[N], out[24][N];
static short S[N];
static Pair pairs[N];

static half product(half x, half y) { return x * y; }
static float wide_product(half x, half y) { return x * y; }
static half larger(half x, half y) { return y > x ? y : x; }

static void values(int n) {
#pragma mdh exact
  for (int i = 0; i < n; i++) {
    half a = A[i], b = B[i], c = C[i];
    float f = F[i], sum = f, listed[] = {a * b};
    short s = S[i];
    sum += a * b;
    out[0][i] = sum;
    out[1][i] = (float)a * (float)b;
    out[2][i] = a * b + c;
    out[3][i] = (half)(a * b) - c;
    out[4][i] = (float)(a / b);
    out[5][i] = -(a * b) * +(c - a) + f;
    out[6][i] = a + s;
    out[7][i] = (a * b < c) + 2 * (a * b == (half)(a * b)) + 4 * (s == (half)s) + 8 * (a >= f);
    out[8][i] = !a + 2 * !(a * b) + 4 * (b && c) + 8 * (_Bool)(a * c) + 16 * (a != a);
    out[9][i] = (s > 0 ? a * b : c) * c;
    out[10][i] = a > 0 ? a : s;
    out[11][i] = a * b ?: c;
    out[12][i] = s > 0 ? a * b : f;
    out[13][i] = (f++, a * b) * c;
    out[14][i] = ({ a * b; }) * c;
    out[15][i] = product(a, b) + wide_product(b, c);
    out[16][i] = fabsf(a * b);
    out[17][i] = a * b * 0.1;
    out[18][i] = fabsf(a * b) < 1e4f ? (int)(a * b) : 0;
    out[19][i] = a * K(0.1) + K(0x1.8p1);
    out[20][i] = listed[0];
    out[21][i] = _Generic(a * b, half: a * c, default: 0) + sizeof(a * s);
    out[22][i] = (s > 0 ? (f++, a * b) : c) * c;
    out[23][i] = (c = a * b) * a;
  }
}

static void stores(int n, half scale, Pair start) {
  half total = 0, best = A[0], last;
#pragma mdh exact
  for (int i = 0; i < n; i++) {
    static const half table[] = {0.1, -0.0, 3, 1e-7f};
    half a = A[i], b = B[i], c = C[i], pair[2] = {a};
    H[0][i] = F[i];
    H[1][i] = S[i];
    H[2][i] = -a;
    H[3][i] = a > 1 ? a : 0;
    H[4][i] = c, H[4][i] += a * b;
    H[5][i] = c, H[5][i] *= S[i];
    H[6][i] = c, H[6][i] -= F[i];
    H[7][i] = c++, H[8][i] = c, H[9][i] = --c;
    H[10][i] = table[i & 3] * scale + pair[1];
    H[11][i] = (double)F[i];
    pairs[i] = (Pair){a * start.re - b * start.im, a, start.weight};
    last = b;
  }
#pragma mdh (+:total) exact
  for (int i = 0; i < n; i++) total += (half)(short)(S[i] % 9) / 7;
#pragma mdh (max:best) exact
  for (int i = 0; i < n; i++) if (B[i] > best) best = B[i];
#pragma mdh (larger:start.im) exact
  for (int i = 0; i < n; i++) start.im = larger(start.im, (half)S[i]);
  printf("%a %a %a %a\n", (double)total, (double)best, (double)last, (double)start.im);
}

static unsigned next(void) {
  static unsigned state = 1;
  return (state = state * 1664525 + 1013904223) >> 16;
}

static half sample(void) {
  unsigned short bits = next();
  half value;
  memcpy(&value, &bits, sizeof value);
  return bits % 16 == 0 ? (half)(bits & 16 ? -0.0f : 0.0f) : bits % 2 ? value : (half)((short)next() / 999.0f);
}

static unsigned long mixed(unsigned long hash, float value) {
  unsigned bits = 1;
  if (value == value) memcpy(&bits, &value, sizeof bits);
  return hash * 1000003 + bits;
}

int main(void) {
  for (int i = 0; i < N; i++) A[i] = sample(), B[i] = sample(), C[i] = sample(), S[i] = next(), F[i] = S[i] / 7.0f;
  values(N);
  stores(N, 1.7f, (Pair){0.3f, -2.2f, 5});
  for (int i = 0; i < N; i++) H[12][i] = pairs[i].re, H[13][i] = pairs[i].im;
  for (int row = 0; row < 24; row++) {
    unsigned long wide = 0, narrow = 0;
    for (int i = 0; i < N; i++) wide = mixed(wide, out[row][i]), narrow = mixed(narrow, H[row][i]);
    printf("row %d: %lx %lx\n", row, wide, narrow);
  }
  return 0;
}
