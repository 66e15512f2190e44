/* The second of two ranks gets more bytes, and more iterations, than an `int` can count. */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    long n = (1L << 32) + 4096, sum = 0;
    unsigned char *bytes = calloc(n, 1);
    for (long i = n - 1; i >= 0; i -= 1000003)
        bytes[i] = 1 + i % 200;
#pragma mdh ( +:sum )
    for (long i = 0; i < n; ++i)
        sum += bytes[i];
    printf("%ld\n", sum);
}
