/* The Levinson-Durbin recursion: solves T x = -lag, where the Toeplitz T has the first row 1, lag[0], lag[1]... */
void kernel(int n, double lag[n], double x[n])
{
    double next[n];
    double reflection, residual, dot;
    int i, k;

#pragma scop
    x[0] = -lag[0];
    residual = 1.0;
    reflection = -lag[0];
    for (k = 1; k < n; k++) {
        residual = (1 - reflection * reflection) * residual;
        dot = 0.0;
        for (i = 0; i < k; i++)
            dot += lag[k - i - 1] * x[i];
        reflection = -(lag[k] + dot) / residual;
        for (i = 0; i < k; i++)
            next[i] = x[i] + reflection * x[k - i - 1];
        for (i = 0; i < k; i++)
            x[i] = next[i];
        x[k] = reflection;
    }
#pragma endscop
}
