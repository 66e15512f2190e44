/* The two sums of non-Cartesian MRI reconstruction: each voxel gathers a phase from every sample of k-space. */
#include "harness.h"

#define TURN 6.2831853f

typedef struct {
    float kx, ky, kz, re, im, power;
} Sample;

typedef struct {
    size_t count;
    float *x, *y, *z, *q_re, *q_im, *image_re, *image_im;
} Volume;

static void kernel_of_scan(const Sample *samples, size_t count, Volume *v)
{
#pragma mdh
#pragma omp parallel for
    for (size_t i = 0; i < v->count; i++) {
        float re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
        for (size_t k = 0; k < count; k++) {
            float phase = TURN * (samples[k].kx * v->x[i] + samples[k].ky * v->y[i] + samples[k].kz * v->z[i]);
            re += samples[k].power * cosf(phase);
            im += samples[k].power * cosf(phase - TURN / 4); /* gcc's sincosf would stay scalar */
        }
        v->q_re[i] = re, v->q_im[i] = im;
    }
}

static void back_project(const Sample *samples, size_t count, Volume *v)
{
#pragma mdh
#pragma omp parallel for
    for (size_t i = 0; i < v->count; i++) {
        float re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
        for (const Sample *s = samples; s < samples + count; s++) {
            float phase = TURN * (s->kx * v->x[i] + s->ky * v->y[i] + s->kz * v->z[i]);
            float cosine = cosf(phase), sine = cosf(phase - TURN / 4);
            re += s->re * cosine - s->im * sine;
            im += s->im * cosine + s->re * sine;
        }
        v->image_re[i] = re, v->image_im[i] = im;
    }
}

int main(void)
{
    size_t count = 256 * SCALE, voxels = 2048 * SCALE;
    Sample *samples = malloc(count * sizeof *samples);
    float *all = random_floats(7 * voxels, -0.5f, 0.5f);
    Volume v = {voxels,           all, all + voxels, all + 2 * voxels, all + 3 * voxels, all + 4 * voxels,
                all + 5 * voxels, all + 6 * voxels};
    for (Sample *s = samples; s < samples + count; s++) {
        s->kx = uniform(-16, 16), s->ky = uniform(-16, 16), s->kz = uniform(-16, 16);
        s->re = uniform(-1, 1), s->im = uniform(-1, 1), s->power = s->re * s->re + s->im * s->im;
    }
    TIMED kernel_of_scan(samples, count, &v), back_project(samples, count, &v);
    SUMMARY("kernel", 2 * voxels, v.q_re[at]);
    SUMMARY("image", 2 * voxels, v.image_re[at]);
}
