/* Each directive is refused. A loop whose line says TAKEN still runs as generated code, and no other does. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 50 };
static float a[N], b[N];
static int order[N];

int main(void)
{
    float sum = 0;
    int i;
#pragma mdh temp(b)
    {
        for (i = 0; i < N; i++) /* TAKEN */
            b[i] = 1.0f / (i + 1), order[i] = N - 1 - i;
        for (int k = 0; k < i; k++)
            a[k] = b[k] + rand() % 2;
    }
#pragma mdh exact schedule(unroll(t:2))
    for (int t = 0; t < 2; t++) {
        if (t)
            for (int j = 0; j < N; j++) /* TAKEN */
                sum += a[j] * b[j];
        else
            printf("%d\n", t);
    }
#pragma scop
    for (int t = 0; t < 2; t++)
        for (int s = 0; s < 2; s++) {
            printf("%a %a\n", sum, b[3]);
#pragma mdh (++) /* TAKEN */
            for (int j = 0; j < N; j++)
                b[order[j]] = a[j] + t;
            i = 0;
            while (i < N) /* TAKEN */
                a[i++] *= 2;
        }
#pragma endscop
    printf("%a %d\n", a[9], i);
    return 0;
}
