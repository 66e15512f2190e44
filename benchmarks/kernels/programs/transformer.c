/* A small decoder reads a prompt at once, and then generates tokens one by one. With QUANTISED, its weights are bytes. */
#include "harness.h"

typedef struct {
    int dim, hidden, layers, heads, vocabulary, context;
} Config;

#ifdef QUANTISED
enum { GROUP = 64 };
typedef struct {
    int8_t *values;
    float *scales;
} Matrix;
#else
typedef struct {
    float *values;
} Matrix;
#endif

typedef struct {
    float *embedding, *norms;
    Matrix query, key, value, output, gate, up, down, classifier; /* all layers', one after the other */
} Weights;

typedef struct {
    float *x, *normed, *queries, *mixed, *delta, *gates, *ups, *scores, *keys, *values, *logits;
    Matrix rounded;
} State;

static void normalise(float *out, const float *x, const float *weight, int tokens, int dim)
{
#pragma mdh
#pragma omp parallel for if (tokens > 1)
    for (int t = 0; t < tokens; t++) {
        const float *row = x + (size_t)t * dim;
        float squares = 0;
        for (int i = 0; i < dim; i++)
            squares += row[i] * row[i];
        float scale = 1 / sqrtf(squares / dim + 1e-5f);
        for (int i = 0; i < dim; i++)
            out[(size_t)t * dim + i] = weight[i] * (scale * row[i]);
    }
}

#ifdef QUANTISED
static void quantise(Matrix *out, const float *x, size_t count)
{
#pragma mdh
#pragma omp parallel for if (count > 16384)
    for (size_t group = 0; group < count / GROUP; group++) {
        float largest = 1e-9f;
        for (int i = 0; i < GROUP; i++)
            largest = fmaxf(largest, fabsf(x[group * GROUP + i]));
        out->scales[group] = largest / 127;
        for (int i = 0; i < GROUP; i++)
            out->values[group * GROUP + i] = (int8_t)roundf(x[group * GROUP + i] / (largest / 127));
    }
}

static Matrix new_matrix(size_t count, float magnitude)
{
    float *exact = random_floats(count, -magnitude, magnitude);
    Matrix matrix = {malloc(count), malloc(count / GROUP * sizeof(float))};
    quantise(&matrix, exact, count);
    free(exact);
    return matrix;
}

static void linear(State *s, float *out, const float *x, const Matrix *w, int layer, int tokens, int n, int d)
{
    const int8_t *values = w->values + (size_t)layer * n * d;
    const float *scales = w->scales + (size_t)layer * n * d / GROUP;
    int groups = n / GROUP;
    quantise(&s->rounded, x, (size_t)tokens * n);
#pragma mdh
#pragma omp parallel for collapse(2)
    for (int i = 0; i < d; i++)
        for (int t = 0; t < tokens; t++) {
            float sum = 0;
            for (int g = 0; g < groups; g++) {
                int32_t dot = 0;
                for (int k = 0; k < GROUP; k++)
                    dot += s->rounded.values[t * n + g * GROUP + k] * values[(size_t)i * n + g * GROUP + k];
                sum += dot * scales[i * groups + g] * s->rounded.scales[t * groups + g];
            }
            out[(size_t)t * d + i] = sum;
        }
}
#else
static Matrix new_matrix(size_t count, float magnitude)
{
    return (Matrix){random_floats(count, -magnitude, magnitude)};
}

static void linear(State *s, float *out, const float *x, const Matrix *w, int layer, int tokens, int n, int d)
{
    const float *values = w->values + (size_t)layer * n * d;
#pragma mdh
#pragma omp parallel for collapse(2)
    for (int i = 0; i < d; i++)
        for (int t = 0; t < tokens; t++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += values[(size_t)i * n + k] * x[(size_t)t * n + k];
            out[(size_t)t * d + i] = sum;
        }
}
#endif

static void softmax(float *x, int count)
{
    float largest = x[0], sum = 0;
    for (int i = 1; i < count; i++)
        if (x[i] > largest)
            largest = x[i];
    for (int i = 0; i < count; i++) {
        x[i] = expf(x[i] - largest);
        sum += x[i];
    }
    for (int i = 0; i < count; i++)
        x[i] /= sum;
}

static void attend(const Config *c, State *s, int layer, int first, int tokens)
{
    int size = c->dim / c->heads;
    size_t cached = (size_t)layer * c->context * c->dim;
#pragma mdh
#pragma omp parallel for collapse(2) schedule(static, 1)
    for (int h = 0; h < c->heads; h++)
        for (int t = 0; t < tokens; t++) {
            const float *query = s->queries + t * c->dim + h * size;
            float *scores = s->scores + ((size_t)h * c->context + t) * c->context;
            float *mixed = s->mixed + t * c->dim + h * size;
            for (int past = 0; past <= first + t; past++) {
                const float *key = s->keys + cached + past * c->dim + h * size;
                float dot = 0;
                for (int i = 0; i < size; i++)
                    dot += query[i] * key[i];
                scores[past] = dot / sqrtf(size);
            }
            softmax(scores, first + t + 1);
            memset(mixed, 0, size * sizeof *mixed);
            for (int past = 0; past <= first + t; past++) {
                const float *value = s->values + cached + past * c->dim + h * size;
                for (int i = 0; i < size; i++)
                    mixed[i] += scores[past] * value[i];
            }
        }
}

static void add(float *x, const float *delta, size_t count)
{
#pragma mdh
#pragma omp parallel for if (count > 16384)
    for (size_t i = 0; i < count; i++)
        x[i] += delta[i];
}

static void forward(const Config *c, const Weights *w, State *s, const int *text, int first, int tokens)
{
    int dim = c->dim;
    for (int t = 0; t < tokens; t++)
        memcpy(s->x + t * dim, w->embedding + (size_t)text[first + t] * dim, dim * sizeof(float));
    for (int layer = 0; layer < c->layers; layer++) {
        size_t cached = ((size_t)layer * c->context + first) * dim;
        normalise(s->normed, s->x, w->norms + 2 * layer * dim, tokens, dim);
        linear(s, s->queries, s->normed, &w->query, layer, tokens, dim, dim);
        linear(s, s->keys + cached, s->normed, &w->key, layer, tokens, dim, dim);
        linear(s, s->values + cached, s->normed, &w->value, layer, tokens, dim, dim);
        attend(c, s, layer, first, tokens);
        linear(s, s->delta, s->mixed, &w->output, layer, tokens, dim, dim);
        add(s->x, s->delta, (size_t)tokens * dim);
        normalise(s->normed, s->x, w->norms + (2 * layer + 1) * dim, tokens, dim);
        linear(s, s->gates, s->normed, &w->gate, layer, tokens, dim, c->hidden);
        linear(s, s->ups, s->normed, &w->up, layer, tokens, dim, c->hidden);
#pragma mdh
#pragma omp parallel for if (tokens > 1)
        for (int i = 0; i < tokens * c->hidden; i++) {
            float g = s->gates[i];
            s->gates[i] = 0.5f * g * (1 + tanhf(0.7978846f * (g + 0.044715f * g * g * g))) * s->ups[i];
        }
        linear(s, s->delta, s->gates, &w->down, layer, tokens, c->hidden, dim);
        add(s->x, s->delta, (size_t)tokens * dim);
    }
    normalise(s->normed, s->x + (tokens - 1) * dim, w->norms + 2 * c->layers * dim, 1, dim);
    linear(s, s->logits, s->normed, &w->classifier, 0, 1, dim, c->vocabulary);
}

int main(void)
{
    Config c = {320, 896, 4, 5, 512 * SCALE, 48 * SCALE};
    int prompt = 32 * SCALE, *text = malloc(c.context * sizeof *text);
    size_t square = (size_t)c.layers * c.dim * c.dim, wide = (size_t)c.layers * c.dim * c.hidden;
    size_t rows = (size_t)c.context * c.dim, wide_rows = (size_t)c.context * c.hidden;
    Weights w;
    State s;
    w.embedding = random_floats((size_t)c.vocabulary * c.dim, -1, 1);
    w.norms = random_floats((2 * c.layers + 1) * c.dim, 0.5f, 1.5f);
    w.query = new_matrix(square, 0.1f), w.key = new_matrix(square, 0.1f), w.value = new_matrix(square, 0.1f);
    w.output = new_matrix(square, 0.1f), w.gate = new_matrix(wide, 0.1f), w.up = new_matrix(wide, 0.1f);
    w.down = new_matrix(wide, 0.05f), w.classifier = new_matrix((size_t)c.vocabulary * c.dim, 0.1f);
    s.x = random_floats((5 + 2 * c.layers) * rows + 2 * wide_rows + c.vocabulary, 0, 0);
    s.normed = s.x + rows, s.queries = s.normed + rows, s.mixed = s.queries + rows, s.delta = s.mixed + rows;
    s.keys = s.delta + rows, s.values = s.keys + c.layers * rows, s.gates = s.values + c.layers * rows;
    s.ups = s.gates + wide_rows, s.logits = s.ups + wide_rows;
    s.scores = random_floats((size_t)c.heads * c.context * c.context, 0, 0), s.rounded = new_matrix(wide_rows, 1);
    for (int t = 0; t < c.context; t++) /* fixed, so that a near tie cannot change what follows */
        text[t] = random_bits() % c.vocabulary;
    TIMED {
        forward(&c, &w, &s, text, 0, prompt);
        for (int t = prompt; t < c.context; t++)
            forward(&c, &w, &s, text, t, 1);
    }
    SUMMARY("logits", c.vocabulary, s.logits[at]);
    SUMMARY("keys", c.layers * rows, s.keys[at]);
}
