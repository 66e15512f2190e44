/* Particles that repel each other within a cut-off, in a periodic box. All pairs are tested. */
#include "harness.h"

typedef struct {
    float x, y, z;
} Vector;

typedef struct {
    Vector position, velocity, force;
    float charge;
} Particle;

static inline float nearest_image(float distance, float box)
{
    return distance > box / 2 ? distance - box : distance < -box / 2 ? distance + box : distance;
}

static inline Vector between(Vector a, Vector b, float box)
{
    return (Vector){nearest_image(a.x - b.x, box), nearest_image(a.y - b.y, box), nearest_image(a.z - b.z, box)};
}

/* Returns the energy. */
static double forces(Particle *p, size_t count, float box, float cutoff)
{
    double energy = 0;
#pragma mdh
#pragma omp parallel for reduction(+ : energy)
    for (size_t i = 0; i < count; i++) {
        float fx = 0, fy = 0, fz = 0, potential = 0;
#pragma omp simd reduction(+ : fx, fy, fz, potential)
        for (size_t j = 0; j < count; j++) {
            Vector d = between(p[i].position, p[j].position, box);
            float squared = d.x * d.x + d.y * d.y + d.z * d.z;
            if (j != i && squared < cutoff * cutoff) {
                float inverse = 1 / sqrtf(squared + 0.01f), fading = 1 - squared / (cutoff * cutoff);
                float pair = p[i].charge * p[j].charge * inverse * fading * fading;
                potential += pair;
                fx += pair * inverse * d.x, fy += pair * inverse * d.y, fz += pair * inverse * d.z;
            }
        }
        p[i].force = (Vector){fx, fy, fz};
        energy += potential / 2;
    }
    return energy;
}

static void advance(Particle *p, size_t count, float dt)
{
#pragma mdh
    for (size_t i = 0; i < count; i++) {
        Particle *own = p + i;
        own->velocity.x += dt * own->force.x, own->position.x += dt * own->velocity.x;
        own->velocity.y += dt * own->force.y, own->position.y += dt * own->velocity.y;
        own->velocity.z += dt * own->force.z, own->position.z += dt * own->velocity.z;
    }
}

int main(void)
{
    size_t count = 512 * SCALE;
    float box = 16;
    double energy = 0;
    Particle *p = calloc(count, sizeof *p);
    for (size_t i = 0; i < count; i++) {
        p[i].position.x = uniform(0, box), p[i].position.y = uniform(0, box), p[i].position.z = uniform(0, box);
        p[i].charge = uniform(0.5f, 1);
    }
    TIMED for (int step = 0; step < 2 * SCALE; step++)
        energy = forces(p, count, box, 4), advance(p, count, 0.005f);
    printf("energy %.9g\n", energy);
    SUMMARY("velocities", count, p[at].velocity.y);
}
