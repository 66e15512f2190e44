/* Each scene sets up something around a region that the region must respect. */
#define _GNU_SOURCE
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { N = 1 << 20 };
static float x[N];
static unsigned char keys[N];
static int counts[256];

static void count(void)
{
#pragma mdh
    for (int i = 0; i < N; i++)
        counts[keys[i]]++;
    printf("%d\n", counts[0]);
}

static void blocked_signal(void)
{
    sigset_t set;
    int number;
    count();
    sigemptyset(&set), sigaddset(&set, SIGTERM), sigprocmask(SIG_BLOCK, &set, 0);
    kill(getpid(), SIGTERM), usleep(50000), sigwait(&set, &number);
    printf("%d\n", number);
}

static void traps(int n)
{
    x[0] = 2;
    feenableexcept(FE_DIVBYZERO | FE_INVALID);
#pragma mdh
    for (int i = 0; i < n; i++)
        if (x[i] != 0)
            x[i] = 8 / x[i];
    printf("%g\n", x[0]);
}

static void own_openmp(int n)
{
    int all = 7, sum = 0;
#pragma mdh
#pragma omp parallel for reduction(&& : all)
    for (int i = 0; i < n; i++)
        if (keys[i])
            all = 0;
#pragma omp parallel for default(none) shared(keys, n) reduction(+ : sum)
    for (int i = 0; i < 4; i++) {
#pragma mdh
        for (int j = 0; j < n; j++)
            sum += keys[i * n + j] + 1;
    }
    printf("%d %d\n", all, sum);
}

int main(int argc, char **argv)
{
    if (!strcmp(argv[1], "blocked_signal"))
        blocked_signal();
    else if (!strcmp(argv[1], "traps"))
        traps(50 * argc + 1);
    else if (!strcmp(argv[1], "own_openmp"))
        own_openmp(50 * argc + 1);
    else
        count();
}
