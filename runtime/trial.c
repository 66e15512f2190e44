/* Runs the tuner's candidates, which are shared libraries, in turns on the same memory.

       trial IMAGE RESULTS MODE SECONDS LIMIT LIBRARY...

   The first library runs once, and what it stores goes to the file RESULTS. Rounds follow for SECONDS, and each prints
   a line with the time of every library. After LIMIT seconds the process ends itself.

   In the MODE `upward`, the first run rounds upwards. In `repeated`, each run in a round follows one of its own. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_LIBRARIES = 16, MOST_ROUNDS = 2000, REFUSED = 3 };
static const double shortest_sample = 2e-4;

struct span {
  long start, bytes;
};

/* The lists follow in this order, and the memory starts at an offset of its own. */
struct image {
  struct span memory;
  char *address; /* for which the pointers in the memory are meant */
  long results;  /* what the region stores */
  long restored; /* what each run must find as it was */
  struct span lists[];
};

typedef int candidate(char *memory);

static const struct image *image;
static char *memory;

static void require(int holds, const char *what)
{
  if (!holds) {
    perror(what);
    exit(1);
  }
}

static double now(void)
{
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static void restore(struct span span)
{
  memcpy(memory + span.start, (const char *)image + image->memory.start + span.start, span.bytes);
}

static void load(const char *path)
{
  struct stat status;
  int file = open(path, O_RDONLY);
  require(file >= 0 && !fstat(file, &status), path);
  require((image = mmap(0, status.st_size, PROT_READ, MAP_PRIVATE, file, 0)) != MAP_FAILED, path);
  memory = mmap(image->address, image->memory.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(memory == image->address, "memory");
  restore((struct span){0, image->memory.bytes});
}

static void save_results(const char *path)
{
  const struct span *results = image->lists;
  FILE *file = fopen(path, "wb");
  require(file != 0, path);
  for (long n = 0; n < image->results; ++n)
    fwrite(memory + results[n].start, 1, results[n].bytes, file);
  require(!ferror(file) && !fclose(file), path);
}

static double time_of_a_run(candidate *run, int runs)
{
  double start = 0;
  for (long n = 0; n < image->restored; ++n)
    restore(image->lists[image->results + n]);
  while (runs--) {
    start = now();
    if (!run(memory))
      exit(REFUSED);
  }
  return now() - start;
}

static double sample(candidate *run, int in_a_row)
{
  double total = 0, start = now();
  long runs = 0;
  do
    total += time_of_a_run(run, in_a_row), ++runs;
  while (now() - start < shortest_sample);
  return total / runs;
}

int main(int argc, char **argv)
{
  candidate *candidates[MOST_LIBRARIES];
  int count = argc - 6;
  double seconds = atof(argv[4]), times[MOST_LIBRARIES], start;
  alarm(atoi(argv[5]));
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  load(argv[1]);
  for (int n = 0; n < count; ++n) {
    void *library = dlopen(argv[6 + n], RTLD_NOW);
    if (!library)
      return fprintf(stderr, "%s\n", dlerror()), 1;
    candidates[n] = (candidate *)dlsym(library, "mdh_trial");
  }

  fesetround(strcmp(argv[3], "upward") ? FE_TONEAREST : FE_UPWARD);
  times[0] = time_of_a_run(candidates[0], 1);
  fesetround(FE_TONEAREST);
  save_results(argv[2]);
  printf("%g\n", times[0]);
  fflush(stdout);
  for (int n = 1; n < count; ++n)
    time_of_a_run(candidates[n], 1);

  start = now();
  for (int round = 0; round < MOST_ROUNDS && now() - start < seconds; ++round) {
    for (int turn = 0; turn < count; ++turn) {
      int n = (round + turn) % count; /* none always follows the same other */
      n = round / count % 2 ? count - 1 - n : n;
      times[n] = sample(candidates[n], strcmp(argv[3], "repeated") ? 1 : 2);
    }
    for (int n = 0; n < count; ++n)
      printf("%g%c", times[n], n + 1 < count ? ' ' : '\n');
  }
  fflush(stdout);
  _exit(0); /* a device's driver may take long to close */
}
