/* Runs the scenario that its argument names. Each checks its own results; the tests check the trace. */

#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "region.h"

enum { N = 1000, PAGE = 65536, PAGE_INTS = PAGE / 4 };

static int a[N], b[N];

static struct shape rows(long count, long width, long pitch)
{
  return (struct shape){{1, count, width}, {0, pitch, 1}};
}

static struct shape line(long count)
{
  return rows(count, 1, 1);
}

static int *fill(int *array, long count)
{
  for (long i = 0; i < count; ++i)
    array[i] = i;
  return array;
}

static void expect(const int *array, long count, int added)
{
  for (long i = 0; i < count; ++i)
    assert(array[i] == i + added);
}

static int *pages(long count)
{
  return fill(mmap(0, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), count * PAGE_INTS);
}

/* Compares all of a memory that holds both arrays with what the loops leave there. */
static void compare(long size, long out, long in, struct shape s, int options)
{
  int *memory = fill(malloc(4 * size), size), *expected = fill(malloc(4 * size), size);
  for (long i = 0; i < s.counts[0]; ++i)
    for (long j = 0; j < s.counts[1]; ++j)
      for (long k = 0; k < s.counts[2]; ++k) {
        long at = i * s.strides[0] + j * s.strides[1] + k * s.strides[2];
        expected[out + at] = in + at + 1;
      }
  add_one(memory + out, memory + in, s, options);
  assert(!memcmp(memory, expected, 4 * size));
  free(memory), free(expected);
}

static void twice(void)
{
  add_one(b, a, line(N), 0), expect(b, N, 1);
  add_one(b, b, line(N), 0), expect(b, N, 2);
}

static void scratch(void)
{
  add_one(a, a, line(N), IN_TWO_STEPS), expect(a, N, 2);
}

static void footprints(void)
{
  compare(200000, 100000, 0, rows(10, 100, 10000), 0);
  compare(200000, 100000, 0, rows(10, 100, 10000), VAGUE);
  compare(200000, 100000, 0, rows(50000, 1, 2), 0);
  compare(200000, 100, 0, rows(10, 100, 10000), 0);
  compare(2000, 1999, 999, (struct shape){{10, 3, 100}, {-100, 0, -1}}, 0);
  add_one(0, 0, line(0), 0);
}

static void random_boxes(void)
{
  static const long strides[] = {0, 1, 1, 2, 3, 7, 12, 24, 100, 1200, 5000, 30000};
  for (int trial = 0; trial < 150; ++trial) {
    struct shape s;
    long low = 0, high = 0;
    for (int n = 0; n < 3; ++n) {
      s.counts[n] = 1 + rand() % (n == trial % 3 ? 24 : 4);
      s.strides[n] = strides[rand() % 12] * (rand() % 3 ? 1 : -1);
      *(s.strides[n] < 0 ? &low : &high) += (s.counts[n] - 1) * s.strides[n];
    }
    compare(2 * (high - low + 1), high - 2 * low + 1, -low, s, rand() % 4 ? 0 : VAGUE);
  }
}

static void read_only_gaps(void)
{
  for (int options = 0; options <= DOUBTFUL; ++options) {
    int *out = pages(5), *in = pages(5);
    mprotect(out + PAGE_INTS, PAGE, PROT_READ), mprotect(out + 3 * PAGE_INTS, 2 * PAGE, PROT_READ);
    assert(add_one(out, in, rows(2, PAGE_INTS, 2 * PAGE_INTS), options));
    assert(out[PAGE_INTS - 1] == PAGE_INTS && out[2 * PAGE_INTS] == 2 * PAGE_INTS + 1);
  }
}

static void unmapped(void)
{
  int *memory = pages(2);
  mprotect(memory + PAGE_INTS, PAGE, PROT_NONE);
  add_one(memory, memory, line(N), DOUBTFUL), expect(memory, N, 1);
}

static void misaligned(void)
{
  char *bytes = (char *)b;
  assert(add_one((int *)(bytes + 1), (int *)(bytes + 1), line(10), 0) && bytes[1] == 1);
  add_one((int *)(bytes + 6), b, rows(10, 1, 4), 0);
}

static void large(void)
{
  compare(8 << 20, 4 << 20, 0, rows(4096, 1024, 1024), 0);
  compare(8 << 20, 0, 0, rows(4096, 1024, 2048), 0);
  compare(4 << 20, 0, 0, rows(4096, 1000, 1024), VAGUE);
}

static void too_large(void)
{
  long far = 3L << 28;
  int *memory = mmap(0, 4 * far + 4, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  add_one(memory, memory, rows(2, 1, far), 0);
  assert(memory[0] == 1 && memory[far] == 1);
  twice();
}

static void environment(void)
{
  fesetround(FE_UPWARD), feclearexcept(FE_ALL_EXCEPT), feraiseexcept(FE_UNDERFLOW), feenableexcept(FE_INVALID);
  errno = EDOM;
  twice();
  assert(errno == EDOM && fegetround() == FE_UPWARD && fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT) == FE_UNDERFLOW);
}

static __thread int own[N];

static void own_steps(void)
{
  for (int step = 0; step < 10; ++step)
    add_one(own, own, line(N), 0), step % 4 || (evict(), 0);
}

static void *work(void *nothing)
{
  with_data(fill(own, N), 0, N, own_steps), expect(own, N, 10);
  return nothing;
}

static void run_threads(int count, long stack)
{
  pthread_t threads[count];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes), pthread_attr_setstacksize(&attributes, stack);
  for (int n = 0; n < count; ++n)
    assert(!pthread_create(&threads[n], &attributes, work, 0));
  for (int n = 0; n < count; ++n)
    pthread_join(threads[n], 0);
}

static void threads(void)
{
  run_threads(4, 8 << 20);
}

static void small_stack(void)
{
  run_threads(1, 256 << 10), twice();
}

static void fork_midway(void)
{
  int status;
  add_one(a, a, line(N), 0);
  if (!fork())
    alarm(10), add_one(a, a, line(N), 0), expect(a, N, 2), exit(0);
  assert(wait(&status) > 0 && !status);
  add_one(a, a, line(N), 0);
}

static void forks(void)
{
  with_data(a, 0, N, fork_midway), expect(a, N, 2);
}

static void at_exit(void)
{
  atexit(scratch), add_one(b, a, line(N), 0);
}

static void back_and_forth(void)
{
  add_one(b, a, line(N), 0), add_one(a, b, line(N), VAGUE), add_one(b, a, line(N), 0);
}

static void block(void)
{
  with_data(a, b, N, back_and_forth), expect(a, N, 2), expect(b, N, 3);
}

static void nested_blocks(void)
{
  with_data(a, a + 1, N - 1, block), expect(a, N, 2);
}

static void write_a_part(void)
{
  add_one(a + 10, a + 10, line(5), 0), add_one(b, a, line(N), 0), add_one(b, b, line(N), 0);
}

static void part(void)
{
  with_data(a, b, N, write_a_part);
  assert(a[9] == 9 && a[10] == 11 && a[15] == 15 && b[14] == 17 && b[15] == 17);
}

static void visit_the_host(void)
{
  add_one(a, a, line(N), 0), assert(a[7] == 7 && peek(b) == 0 && peek(a + 7) == 8);
  add_one(a, a, line(N), 0), evict(), expect(a, N, 2);
  a[0] = 0, add_one(a, a, line(N), 0);
}

static void host_code(void)
{
  with_data(a, b, N, visit_the_host), assert(a[0] == 1 && a[1] == 4);
}

static void cross_the_edge(void)
{
  add_one(a, a, line(N / 2), 0), add_one(a, a, line(N), 0), add_one(a, a, line(N / 2), 0);
}

static void across(void)
{
  with_data(a, 0, N / 2, cross_the_edge), expect(a, N / 2, 3), assert(a[N / 2] == N / 2 + 1);
}

/* Arrays a and b, through a plugin that is then unloaded. */
static void use_plugin(void)
{
  void *library = dlopen(getenv("PLUGIN"), RTLD_NOW);
  __typeof__(add_one) *theirs = (__typeof__(add_one) *)dlsym(library, "add_one");
  assert(theirs != add_one && theirs(a, a, line(N), 0) && theirs(a, a, line(N), 0));
  assert(!dlclose(library) && !dlopen(getenv("PLUGIN"), RTLD_NOW | RTLD_NOLOAD));
}

static void around_plugin(void)
{
  use_plugin(), add_one(a, a, line(N), 0), use_plugin(), add_one(a, a, line(N), 0);
}

static void plugin(void)
{
  with_data(a, 0, N, around_plugin), expect(a, N, 6);
}

int main(int count, char **words)
{
#define RUN(name) if (!strcmp(words[1], #name)) return name(), 0;
  fill(a, N);
  RUN(twice) RUN(scratch) RUN(footprints) RUN(random_boxes) RUN(read_only_gaps) RUN(unmapped) RUN(misaligned)
  RUN(large) RUN(too_large) RUN(environment) RUN(threads) RUN(small_stack) RUN(forks) RUN(at_exit)
  RUN(block) RUN(nested_blocks) RUN(part) RUN(host_code) RUN(across) RUN(plugin)
  return count;
}
