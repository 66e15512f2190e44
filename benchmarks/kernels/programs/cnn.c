/* Steps of training a small network: two padded convolutions with ReLU and pooling, and a dense layer with softmax. */
#include "harness.h"

enum { K = 3, CLASSES = 10 };

typedef struct {
    int in, out, side;
    float *weights, *bias, *weight_gradient, *bias_gradient;
    float *active, *pooled, *active_gradient, *pooled_gradient;
} Layer;

static inline size_t cell(int n, int c, int y, int x, int channels, int side)
{
    return (((size_t)n * channels + c) * side + y) * side + x;
}

static void convolve(const Layer *l, const float *input, int batch)
{
    int side = l->side;
#pragma mdh
#pragma omp parallel for collapse(2)
    for (int n = 0; n < batch; n++)
        for (int o = 0; o < l->out; o++) {
            float *plane = l->active + cell(n, o, 0, 0, l->out, side);
            for (int i = 0; i < side * side; i++)
                plane[i] = l->bias[o];
            for (int c = 0; c < l->in; c++)
                for (int ky = 0; ky < K; ky++)
                    for (int kx = 0; kx < K; kx++)
                        for (int y = 0; y < side; y++)
                            for (int x = 0; x < side; x++)
                                plane[y * side + x] += l->weights[((o * l->in + c) * K + ky) * K + kx] *
                                                       input[cell(n, c, y + ky, x + kx, l->in, side + 2)];
            for (int i = 0; i < side * side; i++)
                plane[i] = plane[i] > 0 ? plane[i] : 0;
        }
}

/* Into an array with a border of zeros, for the next layer. */
static void pool(const Layer *l, int batch)
{
    int half = l->side / 2;
#pragma mdh
#pragma omp parallel for collapse(2)
    for (int n = 0; n < batch; n++)
        for (int c = 0; c < l->out; c++)
            for (int y = 0; y < half; y++)
                for (int x = 0; x < half; x++) {
                    const float *corner = l->active + cell(n, c, 2 * y, 2 * x, l->out, l->side);
                    l->pooled[cell(n, c, y + 1, x + 1, l->out, half + 2)] =
                        0.25f * (corner[0] + corner[1] + corner[l->side] + corner[l->side + 1]);
                }
}

static void unpool(const Layer *l, int batch)
{
#pragma mdh
#pragma omp parallel for collapse(2)
    for (int n = 0; n < batch; n++)
        for (int c = 0; c < l->out; c++)
            for (int y = 0; y < l->side; y++)
                for (int x = 0; x < l->side; x++) {
                    size_t at = cell(n, c, y, x, l->out, l->side);
                    float above = l->pooled_gradient[cell(n, c, y / 2 + 1, x / 2 + 1, l->out, l->side / 2 + 2)];
                    l->active_gradient[at] = l->active[at] > 0 ? 0.25f * above : 0;
                }
}

static void weight_gradients(const Layer *l, const float *input, int batch)
{
    int side = l->side;
#pragma mdh
#pragma omp parallel for collapse(2)
    for (int o = 0; o < l->out; o++)
        for (int c = 0; c < l->in; c++)
            for (int ky = 0; ky < K; ky++)
                for (int kx = 0; kx < K; kx++) {
                    float sum = 0;
                    for (int n = 0; n < batch; n++)
                        for (int y = 0; y < side; y++)
                            for (int x = 0; x < side; x++)
                                sum += l->active_gradient[cell(n, o, y, x, l->out, side)] *
                                       input[cell(n, c, y + ky, x + kx, l->in, side + 2)];
                    l->weight_gradient[((o * l->in + c) * K + ky) * K + kx] = sum;
                }
#pragma mdh
#pragma omp parallel for
    for (int o = 0; o < l->out; o++) {
        float sum = 0;
        for (int n = 0; n < batch; n++)
            for (int i = 0; i < side * side; i++)
                sum += l->active_gradient[cell(n, o, 0, 0, l->out, side) + i];
        l->bias_gradient[o] = sum;
    }
}

static void input_gradients(const Layer *l, float *gradient, int batch)
{
    int side = l->side;
    memset(gradient, 0, cell(batch, 0, 0, 0, l->in, side + 2) * sizeof *gradient);
#pragma mdh
#pragma omp parallel for collapse(2)
    for (int n = 0; n < batch; n++)
        for (int c = 0; c < l->in; c++)
            for (int o = 0; o < l->out; o++)
                for (int ky = 0; ky < K; ky++)
                    for (int kx = 0; kx < K; kx++)
                        for (int y = 0; y < side; y++)
                            for (int x = 0; x < side; x++)
                                gradient[cell(n, c, y + ky, x + kx, l->in, side + 2)] +=
                                    l->weights[((o * l->in + c) * K + ky) * K + kx] *
                                    l->active_gradient[cell(n, o, y, x, l->out, side)];
}

static void descend(float *values, const float *gradient, size_t count, float rate)
{
#pragma mdh
    for (size_t i = 0; i < count; i++)
        values[i] -= rate * gradient[i];
}

/* Returns the loss. */
static float classify(const Layer *l, float *weights, float *gradient, const int *labels, int batch)
{
    size_t features = cell(1, 0, 0, 0, l->out, l->side / 2 + 2);
    float errors[batch][CLASSES], loss = 0;
#pragma mdh
#pragma omp parallel for reduction(+ : loss)
    for (int n = 0; n < batch; n++) {
        float total = 0;
        for (int k = 0; k < CLASSES; k++) {
            float logit = 0;
            for (size_t i = 0; i < features; i++)
                logit += weights[k * features + i] * l->pooled[n * features + i];
            total += errors[n][k] = expf(logit);
        }
        loss -= logf(errors[n][labels[n]] / total);
        for (int k = 0; k < CLASSES; k++)
            errors[n][k] = (errors[n][k] / total - (k == labels[n])) / batch;
    }
#pragma mdh
#pragma omp parallel for simd
    for (size_t i = 0; i < features; i++)
        for (int k = 0; k < CLASSES; k++) {
            gradient[k * features + i] = 0;
            for (int n = 0; n < batch; n++)
                gradient[k * features + i] += errors[n][k] * l->pooled[n * features + i];
        }
#pragma mdh
#pragma omp parallel for
    for (int n = 0; n < batch; n++)
        for (size_t i = 0; i < features; i++) {
            float sum = 0;
            for (int k = 0; k < CLASSES; k++)
                sum += errors[n][k] * weights[k * features + i];
            l->pooled_gradient[n * features + i] = sum;
        }
    descend(weights, gradient, CLASSES * features, 0.01f);
    return loss / batch;
}

static Layer new_layer(int in, int out, int side, int batch)
{
    size_t count = out * in * K * K, active = cell(batch, 0, 0, 0, out, side);
    size_t pooled = cell(batch, 0, 0, 0, out, side / 2 + 2);
    float magnitude = 1 / sqrtf(in * K), *zeros = random_floats(count + 2 * out + 2 * active + 2 * pooled, 0, 0);
    Layer l = {in, out, side, random_floats(count, -magnitude, magnitude), zeros, zeros + out, zeros + out + count};
    l.active = l.bias_gradient + out, l.active_gradient = l.active + active;
    l.pooled = l.active_gradient + active, l.pooled_gradient = l.pooled + pooled;
    return l;
}

int main(void)
{
    int batch = 4 * SCALE, labels[batch];
    Layer first = new_layer(3, 32, 32, batch), second = new_layer(32, 64, 16, batch);
    float *images = random_floats(cell(batch, 0, 0, 0, 3, 34), -1, 1), loss = 0;
    float *dense = random_floats(CLASSES * 6400, -0.02f, 0.02f), *dense_gradient = random_floats(CLASSES * 6400, 0, 0);
    for (int n = 0; n < batch; n++)
        labels[n] = random_bits() % CLASSES;
    TIMED for (int step = 0; step < SCALE; step++) {
        convolve(&first, images, batch), pool(&first, batch);
        convolve(&second, first.pooled, batch), pool(&second, batch);
        loss = classify(&second, dense, dense_gradient, labels, batch);
        unpool(&second, batch), weight_gradients(&second, first.pooled, batch);
        input_gradients(&second, first.pooled_gradient, batch);
        unpool(&first, batch), weight_gradients(&first, images, batch);
        for (Layer *l = &first; l; l = l == &first ? &second : 0) {
            descend(l->weights, l->weight_gradient, l->out * l->in * K * K, 0.01f);
            descend(l->bias, l->bias_gradient, l->out, 0.01f);
        }
    }
    printf("loss %.9g\n", loss);
    SUMMARY("first", 32 * 3 * K * K, first.weight_gradient[at]);
    SUMMARY("second", 64 * 32 * K * K, second.weight_gradient[at]);
}
