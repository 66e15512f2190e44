#include "timing.h"

void multiply(int n, const double *A, const double *B, double *C)
{
#pragma mdh ( , , +:C[i * n + j] )
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            for (int k = 0; k < n; ++k)
                C[i * n + j] += A[i * n + k] * B[k * n + j];
}

int main(int count, char **arguments)
{
    int calls = atoi(arguments[1]), n = atoi(arguments[2]);
    double *A = whole_numbers(n * n), *B = whole_numbers(n * n), *C = whole_numbers(n * n);
    TIME(calls, multiply(n, A, B, C), C, n * n);
}
