/* Regions in a seeded random order, on ranges that overlap those of earlier ones and of nested `data` blocks. */
#include <stdio.h>
#include <stdlib.h>

static int draw(int limit)
{
    static unsigned state = 1;
    return (int)((state = state * 1664525 + 1013904223) >> 8) % limit;
}

static void gather(int n, int *out, const int *in, const int *keys)
{
#pragma mdh ( )
    for (int i = 0; i < n; ++i)
        out[i] = in[keys[i]] + 1;
}

static void count(int n, int *bins, const int *keys)
{
#pragma mdh ( +:bins[keys[i]] )
    for (int i = 0; i < n; ++i)
        bins[keys[i]] += 1;
}

static void rotate(int n, int *keys, int by)
{
#pragma mdh ( )
    for (int i = 0; i < n; ++i)
        keys[i] = (keys[i] + by) % n;
}

static void mirror_odd(int n, int *out, const int *in)
{
#pragma mdh ( )
    for (int i = 0; i < n; ++i)
        if (in[i] & 1)
            out[n - 1 - i] = in[i];
}

static void smooth(int n, int steps, int *u, int *v)
{
#pragma mdh
    for (int t = 0; t < steps; ++t) {
        for (int i = 1; i < n - 1; ++i)
            v[i] = (u[i - 1] + u[i + 1] + t) & 1023;
        int *old = u;
        u = v, v = old;
    }
}

static void call_some(int n, int *all, int calls, int depth)
{
    while (calls-- > 0) {
        int which = draw(3), length = draw(3) ? n : 1 + draw(n), start = draw(n - length + 1);
        int *out = all + which * n, *in = all + (which + 1 + draw(2)) % 3 * n, *keys = all + 3 * n;
        int *part = in + draw(n - length + 1);
        switch (draw(depth < 2 ? 6 : 5)) {
        case 0: gather(length, out + start, in, keys + start); break;
        case 1: count(length, out, keys + start); break;
        case 2: rotate(n, keys, draw(n)); break;
        case 3: mirror_odd(length, out + start, part); break;
        case 4: smooth(length, draw(4), out + start, part); break;
        default: {
#pragma mdh data(out[start:length])
            call_some(n, all, 4, depth + 1);
        }
        }
    }
}

int main(void)
{
    static const int sizes[] = {1, 2, 7, 64, 300, 5000, 50000};
    for (int round = 0; round < 21; ++round) {
        int n = sizes[round % 7], *all = malloc(4 * n * sizeof *all);
        unsigned sum = 0;
        for (int i = 0; i < 4 * n; ++i)
            all[i] = draw(n);
#pragma mdh data(all[0:round % 3 * 2 * n])
        call_some(n, all, 25, 0);
        for (int i = 0; i < 4 * n; ++i)
            sum = sum * 31 + all[i];
        printf("%u\n", sum);
        free(all);
    }
}
