/* Each region must run on several threads: its buffers rotate, in a different spelling each time. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 600 };
static double A[N][N], B[N][N], C[N][N];

static void show(const void *which) {
    unsigned long hash = which == A ? 1 : which == B ? 2 : 3;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            hash = hash * 31 + (unsigned long)(1e6 * (A[i][j] + 3 * B[i][j] + 7 * C[i][j] + 1e4));
    printf("%lx\n", hash);
}

static void *rows(int steps, int n, double (*u)[n], double (*v)[n]) {
    int t = 0;
#pragma mdh
    while (t < steps) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                v[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
        double (*old)[n] = u;
        u = v, v = old, t++;
    }
    return u;
}

static void *wave(int steps, int n, double *past, double *now, double *next) {
#pragma mdh
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 0; j < n; j++)
                next[i * n + j] = 0.5 * (now[(i - 1) * n + j] + now[(i + 1) * n + j]) - 0.25 * past[i * n + j];
        double *spare = past;
        past = now, now = next, next = spare;
    }
    return now;
}

static void *converging(int limit, int n, double *u, double *v, double *out) {
    double change;
    int sweeps = 0;
#pragma mdh
    {
        do {
            change = 0;
#pragma mdh (max:change)
            for (int i = 1; i < n - 1; i++) {
                v[i] = 0.25 * (u[i - 1] + 2 * u[i] + u[i + 1]);
                change = v[i] - u[i] > change ? v[i] - u[i] : change;
            }
            double *old = u;
            u = v, v = old;
        } while (change > 0.01 && ++sweeps < limit);
        for (int i = 0; i < n; i++)
            out[i] = u[i];
    }
    printf("%d %a\n", sweeps, change);
    return u;
}

static void *row_pointers(int steps, int n, double **u, double **v) {
#pragma mdh
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 0; j < n; j++)
                v[i][j] = 0.5 * (u[i - 1][j] + u[i + 1][j]);
        double **old = u;
        u = v, v = old;
    }
    return u[0];
}

static void *toggled(int steps, int n) {
    double *buffers[2] = {A[0], B[0]};
    int now = 0;
#pragma mdh
    for (int t = 0; t < steps; t++, now ^= 1)
#pragma mdh (, +:buffers[now ^ 1][i])
        for (int i = 0; i < n - 4; i++)
            for (int k = 0; k < 2; k++)
                buffers[now ^ 1][i] += 0.125 * buffers[now][i + k];
    return buffers[now];
}

int main(void) {
    static double *of_a[N], *of_b[N];
    for (int i = 0; i < N; i++) {
        of_a[i] = A[i], of_b[i] = B[i];
        for (int j = 0; j < N; j++)
            A[i][j] = rand() % 16, B[i][j] = rand() % 8, C[i][j] = rand() % 4;
    }
    for (int steps = 0; steps < 5; steps++) {
        show(rows(steps, N, A, B));
        show(wave(steps, N, A[0], B[0], C[0]));
        show(converging(steps, N * N, A[0], B[0], C[0]));
        show(row_pointers(steps, N, of_a, of_b));
        show(toggled(steps, N * N));
    }
    return 0;
}
