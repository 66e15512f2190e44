/* Pearson's correlation of the d columns of X, which is standardised in place. */
#include <math.h>

void kernel(int n, int d, double count, double X[n][d], double mean[d], double spread[d], double R[d][d])
{
    int i, j, k;
    double negligible = 0.1;

#pragma scop
    for (j = 0; j < d; j++) {
        mean[j] = 0.0;
        for (i = 0; i < n; i++)
            mean[j] += X[i][j];
        mean[j] /= count;
    }
    for (j = 0; j < d; j++) {
        spread[j] = 0.0;
        for (i = 0; i < n; i++)
            spread[j] += (X[i][j] - mean[j]) * (X[i][j] - mean[j]);
        spread[j] /= count;
        spread[j] = sqrt(spread[j]);
        spread[j] = spread[j] <= negligible ? 1.0 : spread[j];
    }
    for (i = 0; i < n; i++)
        for (j = 0; j < d; j++) {
            X[i][j] -= mean[j];
            X[i][j] /= sqrt(count) * spread[j];
        }
    for (i = 0; i < d - 1; i++) {
        R[i][i] = 1.0;
        for (j = i + 1; j < d; j++) {
            R[i][j] = 0.0;
            for (k = 0; k < n; k++)
                R[i][j] += X[k][i] * X[k][j];
            R[j][i] = R[i][j];
        }
    }
    R[d - 1][d - 1] = 1.0;
#pragma endscop
}
