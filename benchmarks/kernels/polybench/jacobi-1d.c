/* Three-point averaging: each step sweeps u into v, and v back into u. */
void kernel(int steps, int n, double u[n], double v[n])
{
    int t, i;

#pragma mdh
    for (t = 0; t < steps; t++) {
        for (i = 1; i < n - 1; i++)
            v[i] = 0.33333 * (u[i - 1] + u[i] + u[i + 1]);
        for (i = 1; i < n - 1; i++)
            u[i] = 0.33333 * (v[i - 1] + v[i] + v[i + 1]);
    }
}
