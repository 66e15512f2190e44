/* The sample covariance of the d columns of X, which is centred in place. */
void kernel(int n, int d, double count, double X[n][d], double mean[d], double S[d][d])
{
    int i, j, k;

#pragma scop
    for (j = 0; j < d; j++) {
        mean[j] = 0.0;
        for (i = 0; i < n; i++)
            mean[j] += X[i][j];
        mean[j] /= count;
    }
    for (i = 0; i < n; i++)
        for (j = 0; j < d; j++)
            X[i][j] -= mean[j];
    for (i = 0; i < d; i++)
        for (j = i; j < d; j++) {
            S[i][j] = 0.0;
            for (k = 0; k < n; k++)
                S[i][j] += X[k][i] * X[k][j];
            S[i][j] /= count - 1.0;
            S[j][i] = S[i][j];
        }
#pragma endscop
}
