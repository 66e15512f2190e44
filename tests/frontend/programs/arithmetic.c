/* Promotions, conversions and constants. */
#include "data.h"
#include <float.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum colour { RED = -1, GREEN, BLUE = GREEN + 'a', WIDE = sizeof(long) << 2 };
typedef enum { OFF, ON } state;
enum __attribute__((packed)) grade { FAIL, PASS };
enum flags { FIRST = 1, LAST = 0x80000000 };
typedef int spaced __attribute__((aligned(16)));
struct cell { long number; };
static const double half = 1.0 / 2;
static const short limit = 70000;

static long whole[N][24];
static double parts[N][12];

int main(void)
{
    fill();
    const unsigned char small = 300;
    int octal = 012;
#pragma mdh
    for (int i = 0; i < N; i++) {
        int v = in[i];
        long *out = whole[i];
        uint8_t byte = v;
        signed char tiny = v * 13;
        unsigned u = v;
        bool flag = v & 6, fraction = real[i] / 100;
        state s = v & 1;
        out[0] = byte + tiny;
        out[1] = (v < u) + 2 * (v < 3u) + 4 * (v < 3L) + 8 * (-1 < sizeof v);
        out[2] = u / 3 + v / 3 + v % 5 + u % 5;
        out[3] = (v >> 2) + (u >> 2) + (byte << 9) + (1ull << (byte & 63L));
        out[4] = ~byte + -byte + !byte + +tiny;
        out[5] = flag + fraction;
        flag += 2, fraction--;
        out[6] = flag * 2 + fraction;
        byte += 200, tiny >>= 1, byte /= -2, u *= 3000000000u;
        out[7] = byte + tiny + u;
        out[8] = RED + BLUE * WIDE + (s - 1) + small + limit;
        out[9] = '\377' + '\n' + '\x41' + 010 + 0x10 + 0b11;
        out[10] = -2147483648 + 0x80000000 + -0x80000000 + 4000000000 / (v | 1);
        out[11] = (v > 0 ? -1 : 1u) + (v ? byte : 2.5f);
        out[12] = (int)(real[i] * 3) + (short)(v * 5000) + (uint64_t)(int8_t)u;
        out[13] = INT_MIN / -2 + -7 / 2 + -7 % 2 + UINT_MAX + (LONG_MAX >> 40);
        out[14] = sizeof(byte + tiny) + sizeof whole[0] + sizeof(v++) + _Alignof(double) + v;
        v *= 1.5, v -= 0.25f;
        out[15] = v;
        out[16] = _Generic(v + 1L, int: 1, long: 2, default: 3) + _Generic(real, float *: 10, default: 20);
        out[17] = (v > 2) + (v > 2 && byte) * 2 + (real[i] || 0) * 4 + (1 && v) * 8;
        out[18] = octal++;
        out[19] = (enum grade)v + (FIRST - 2L) * (FIRST - 2);
        out[20] = _Generic(v, spaced: 1, default: 2) + _Generic(s, state: 10, default: 20) + __builtin_constant_p(1.5);
        if (sizeof(enum { PASS = 7 }))
            out[21] = PASS;
        struct cell;
        struct cell *inner;
        struct cell { char letter; };
        out[22] = PASS + sizeof *inner;
        parts[i][0] = real[i] * 0.1f + 0.1;
        parts[i][1] = real[i] / 3 + half;
        parts[i][2] = 0x1.8p-3f + 1e-3f * 7 + .5e1 + 16777217 * 1.0f;
        parts[i][3] = (float)(u * 1234567ul) + (double)(long)u;
        parts[i][4] = -(real[i] * 0) + -0.0;
        parts[i][5] = DBL_MAX / 4 + FLT_EPSILON + DBL_MIN;
        parts[i][6] = (long double)real[i] / 3 * 3.0L;
    }
    SHOW(whole);
    SHOW(parts);
    return 0;
}
