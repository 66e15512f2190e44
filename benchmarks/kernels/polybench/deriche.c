/* Deriche's recursive smoothing filter: a causal and an anticausal pass along the rows, then along the columns. */
#include <math.h>

void kernel(int h, int w, float sharpness, float in[h][w], float causal[h][w], float anticausal[h][w], float out[h][w])
{
    int i, j;
    float x_back, y_back, y_back2, x_on, x_on2, y_on, y_on2;
    float decay, gain, now, back, on, on2, echo, echo2, scale;

#pragma scop
    decay = expf(-sharpness);
    gain = (1.0f - decay) * (1.0f - decay) / (1.0f + 2.0f * sharpness * decay - expf(-2.0f * sharpness));
    now = gain;
    back = gain * decay * (sharpness - 1.0f);
    on = gain * decay * (sharpness + 1.0f);
    on2 = -gain * expf(-2.0f * sharpness);
    echo = powf(2.0f, 1.0f - 1.442695f * sharpness);
    echo2 = -expf(-2.0f * sharpness);
    scale = 1;

    for (i = 0; i < h; i++) {
        y_back = 0.0f;
        y_back2 = 0.0f;
        x_back = 0.0f;
        for (j = 0; j < w; j++) {
            causal[i][j] = now * in[i][j] + back * x_back + echo * y_back + echo2 * y_back2;
            x_back = in[i][j];
            y_back2 = y_back;
            y_back = causal[i][j];
        }
    }
    for (i = 0; i < h; i++) {
        y_on = 0.0f;
        y_on2 = 0.0f;
        x_on = 0.0f;
        x_on2 = 0.0f;
        for (j = w - 1; j >= 0; j--) {
            anticausal[i][j] = on * x_on + on2 * x_on2 + echo * y_on + echo2 * y_on2;
            x_on2 = x_on;
            x_on = in[i][j];
            y_on2 = y_on;
            y_on = anticausal[i][j];
        }
    }
    for (i = 0; i < h; i++)
        for (j = 0; j < w; j++)
            out[i][j] = scale * (causal[i][j] + anticausal[i][j]);

    for (j = 0; j < w; j++) {
        x_back = 0.0f;
        y_back = 0.0f;
        y_back2 = 0.0f;
        for (i = 0; i < h; i++) {
            causal[i][j] = now * out[i][j] + back * x_back + echo * y_back + echo2 * y_back2;
            x_back = out[i][j];
            y_back2 = y_back;
            y_back = causal[i][j];
        }
    }
    for (j = 0; j < w; j++) {
        x_on = 0.0f;
        x_on2 = 0.0f;
        y_on = 0.0f;
        y_on2 = 0.0f;
        for (i = h - 1; i >= 0; i--) {
            anticausal[i][j] = on * x_on + on2 * x_on2 + echo * y_on + echo2 * y_on2;
            x_on2 = x_on;
            x_on = out[i][j];
            y_on2 = y_on;
            y_on = anticausal[i][j];
        }
    }
    for (i = 0; i < h; i++)
        for (j = 0; j < w; j++)
            out[i][j] = scale * (causal[i][j] + anticausal[i][j]);
#pragma endscop
}
