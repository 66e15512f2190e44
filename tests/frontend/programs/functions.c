/* Calls of the unit's own functions, and of functions that it cannot see. */
#include "data.h"
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct { int value, where; } best;

static int out[N][10], offset = 3;
static best columns[N];

static int at(int row, int column) { return row * N + column; }
static int smaller(int a, int b) { return a < b ? a : b; }
static unsigned char narrowed(short v) { return v * 9; }
static int square(int v) { return v * v; }
static int twice(int (*f)(int), int v) { return f((*f)(v)); }
static int shifted(int v) { return v + offset; }
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static best better(best a, best b) { return b.value > a.value ? b : a; }
static int plus_offset(int a, int b) { return a + b + offset; }
static int second(int n, int rows[][+n], int row) { return rows[row][1]; }
static int later(int);

static int old_style(a, b)
    char a;
    float b;
{
    return a + b * 2;
}

static int find(const int *values, int count, int key)
{
    while (count-- > 0)
        if (values[count] == key)
            return count;
    return -1;
}

static void extremes(int count, const int values[], int *low, int *high)
{
    *low = *high = values[0];
    if (count < 2)
        return;
    for (int k = 1; k < count; k++) {
        *low = smaller(*low, values[k]);
        *high = -smaller(-*high, -values[k]);
    }
}

static const short *digits(void)
{
    static const short table[] = {2, 7, 1, 8};
    return table;
}

static int gcd(int a, int b)
{
    while (b) {
        int rest = a % b;
        a = b, b = rest;
    }
    return a;
}

static void apply(int (*unseen)(int))
{
    static const char *const words[] = {"12", "-7", "300"};
#pragma mdh (++)
    for (int i = 0; i < N; i++) {
        out[i][7] = unseen(in[i]) + fibonacci(i % 9);
        out[i][9] = toupper('a' + i) + !isdigit('0' + i);
        out[i][8] = atoi(words[i % 3]) + (strcmp(words[i % 3], "-" "7") == 0);
    }
}

int main(void)
{
    fill();
#pragma mdh
    for (int i = 0; i < smaller(N, 50); i++) {
        int low, high;
        extremes(i, &in[at(i, 0)], &low, &high);
        out[i][0] = low * 100 + high;
        out[i][1] = find(in, N, in[at(1, i)]) + find(in + N, i, 3);
        out[i][2] = narrowed(in[i] * 3000) + old_style(i * 9, 1.25);
        out[i][3] = twice(square, i) + square(square(i) - square(2));
        out[i][4] = shifted(i) + later(i);
        out[i][5] = digits()[i & 3] + digits()[1];
        out[i][6] = second(i % 3 + 2, (void *)in, i);
    }
    apply(abs);
    int divisor = 0, total = 0;
    float peak = -9;
#pragma mdh (better:columns[j]; gcd:divisor; plus_offset:total, gcd:divisor)
    for (int i = 0; i < N; i++) {
        total = plus_offset(total, i);
        for (int j = 0; j < N; j++) {
            columns[j] = better(columns[j], (best){in[at(i, j)], i});
            divisor = gcd(divisor, 6 * abs(in[at(i, j)]));
        }
    }
#pragma mdh (fmaxf:peak)
    for (int i = 0; i < N; i++)
        peak = fmaxf(peak, real[i]);
    SHOW(peak);
    SHOW(out), SHOW(columns), SHOW(divisor), SHOW(total);
    return 0;
}

static int later(int v) { return v ^ 5; }
