/* The first argument names a scene. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 200, STEPS = 20, ROWS = 20000 };
static double A[N][N], B[N][N], C[N][N], x[ROWS], y[ROWS], val[3 * ROWS];
static int pos[ROWS + 1], col[3 * ROWS];

static void multiply(int n)
{
#pragma mdh ( , , +:C[i][j] )
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            for (int k = 0; k < n; ++k)
                C[i][j] += A[i][k] * B[k][j];
}

static void relax(int steps, double (*u)[N], double (*v)[N])
{
#pragma mdh
    for (int t = 0; t < steps; ++t) {
        for (int i = 1; i < N - 1; ++i)
            for (int j = 1; j < N - 1; ++j)
                v[i][j] = 0.25 * ((u[i - 1][j] + u[i + 1][j]) + (u[i][j - 1] + u[i][j + 1]));
        double (*old)[N] = u;
        u = v, v = old;
    }
}

static void apply(const double *in, double *out)
{
#pragma mdh ( , +:sum )
    for (int i = 0; i < ROWS; ++i) {
        double sum = 0;
        for (int k = pos[i]; k < pos[i + 1]; ++k)
            sum += val[k] * in[col[k]];
        out[i] = sum;
    }
}

static void iterate(void)
{
    for (int i = 0, count = 0; i < ROWS; pos[++i] = count) {
        x[i] = i % 7;
        for (int j = i - (i > 0); j <= i + (i < ROWS - 1); ++j)
            col[count] = j, val[count++] = 1;
    }
#pragma mdh data(x, y, val, col, pos)
    for (int round = 0; round < 4; ++round)
        apply(x, y), apply(y, x);
}

/* The least value comes many times, so the shares must combine in order. */
static void first_least(int n, const double *in)
{
    int first = -1;
    double least = 1e9;
#pragma mdh
    for (int i = 0; i < n; ++i)
        if (in[i] < least)
            least = in[i], first = i;
    printf("%d\n", first);
}

static void show(int n, const double *array)
{
    double sum = 0;
    for (int at = 0; at < n; ++at)
        sum += array[at] * (1 + at % 101);
    printf("%a\n", sum);
    fflush(stdout);
}

/* Before mdhcc's own constructor, which the other ranks never leave. */
__attribute__((constructor(101))) static void plan_death(void)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK"), *victim = getenv("VICTIM");
    if (rank && victim && !strcmp(rank, victim))
        alarm(2);
}

static void *multiply_forever(void *unused)
{
    for (;;)
        multiply(N);
}

#define SCENE(name) if (!strcmp(arguments[1], name))

int main(int count, char **arguments)
{
    for (int at = 0; at < N * N; ++at)
        A[at / N][at % N] = at % 13, B[at / N][at % N] = at % 11;
    SCENE("gemm") multiply(N);
    SCENE("tiny") multiply(0), multiply(1), multiply(2);
    SCENE("stencil") relax(STEPS, A, B);
    SCENE("sparse") iterate();
    SCENE("ties") first_least(N * N - 1, *A + 1);
    SCENE("exit") multiply(N), exit(7);
    SCENE("abort") multiply(N), abort();
    SCENE("forever") multiply_forever(0);
    SCENE("handler") signal(SIGALRM, exit), alarm(1), multiply_forever(0);
    SCENE("thread") pthread_create(&(pthread_t){0}, 0, multiply_forever, 0), usleep(100000), exit(0);
    SCENE("pthread_exit") multiply(N), pthread_exit(0);
    SCENE("fork") {
        if (multiply(N), !fork())
            multiply(N), show(N * N, *C), exit(0);
        wait(0), multiply(N);
    }
    show(N * N, *A), show(N * N, *B), show(N * N, *C), show(ROWS, x), show(ROWS, y);
}
