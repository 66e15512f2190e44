/* y += x / 2. */
void kernel(int n, const float *x, float *y)
{
#pragma mdh ()
    for (int i = 0; i < n; ++i)
        y[i] += 0.5f * x[i];
}
