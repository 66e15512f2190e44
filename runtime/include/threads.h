/* Teams of threads. mdhcc defines MDH_LIBGOMP and calls libgomp itself, which leaves the user's own OpenMP lines
   asleep. Emitted code uses OpenMP if it is built with it, and one thread if not. */

/* Runs the parts from `first` to just below `last`. No two threads of a team have the same `worker` number. */
typedef void mdh_task(const void *shared, long first, long last, long worker);

/* ThreadSanitizer does not see how libgomp orders its threads, and would report races. */
#if defined __SANITIZE_THREAD__
#define MDH_ONE_THREAD
#elif defined __has_feature
#if __has_feature(thread_sanitizer)
#define MDH_ONE_THREAD
#endif
#endif

#if (defined MDH_LIBGOMP || defined _OPENMP) && !defined MDH_ONE_THREAD

#if defined MDH_LIBGOMP && defined _OPENMP
enum { MDH_THREADS_ARE_THE_USERS = 1 };
#else
enum { MDH_THREADS_ARE_THE_USERS = 0 };
#endif

extern int mdh_omp_level(void) __asm__("omp_get_level");
extern int mdh_omp_max_threads(void) __asm__("omp_get_max_threads");
extern int mdh_omp_team_size(void) __asm__("omp_get_num_threads");
extern int mdh_omp_worker(void) __asm__("omp_get_thread_num");
extern int mdh_omp_pause(int) __asm__("omp_pause_resource_all");
extern int mdh_atfork(void (*)(void), void (*)(void), void (*)(void)) __asm__("pthread_atfork");
static void *mdh_dlopen(const char *, int) __attribute__((__weakref__("dlopen")));

#ifdef MDH_LIBGOMP
extern void mdh_gomp_parallel(void (*)(void *), void *, unsigned, unsigned) __asm__("GOMP_parallel");
/* Tells mdhcc to link libgomp. It is a symbol's name, since link-time optimisation compresses all else. */
#ifdef __clang__
const char mdh_marker __asm__("mdhcc-needs-libgomp") __attribute__((__weak__, __visibility__("hidden"))) = 0;
#else
const char mdh_marker __asm__("\"mdhcc-needs-libgomp\"") __attribute__((__weak__, __visibility__("hidden"))) = 0;
#endif
#endif

enum { MDH_SOFT_PAUSE = 1, MDH_RTLD_LAZY = 1, MDH_RTLD_NOLOAD = 4, MDH_RTLD_NODELETE = 0x1000 };

struct mdh_team {
  mdh_task *task;
  const void *shared;
  long parts, dynamic, size;
  unsigned long float_control;
  long next_part __attribute__((__aligned__(64)));
};

/* A child of fork would wait for ever for its parent's idle threads. So they end, and start again when needed. In a
   program with OpenMP of its own they may hold its threadprivate data; there the child does without threads. */
static int mdh_forked;

MDH_APART void mdh_end_idle_threads(void)
{
  mdh_omp_pause(MDH_SOFT_PAUSE);
}

MDH_APART void mdh_note_fork(void)
{
  mdh_forked = 1;
}

MDH_APART __attribute__((__constructor__)) void mdh_prepare_for_fork(void)
{
  if (MDH_THREADS_ARE_THE_USERS)
    mdh_atfork(0, 0, mdh_note_fork);
  else
    mdh_atfork(mdh_end_idle_threads, 0, 0);
}

/* Idle threads run libgomp's code, so it has to stay when dlclose unloads the library that brought it in. */
MDH_INLINE void mdh_pin_libgomp(void)
{
  static int pinned;
  if (!__atomic_load_n(&pinned, __ATOMIC_RELAXED) && mdh_dlopen) {
    __atomic_store_n(&pinned, 1, __ATOMIC_RELAXED);
    mdh_dlopen("libgomp.so.1", MDH_RTLD_LAZY | MDH_RTLD_NOLOAD | MDH_RTLD_NODELETE);
  }
}

/* Constant for one run of a region, so the compiler may merge the calls, and drop those that no path needs. */
MDH_APART __attribute__((__const__)) long mdh_threads(void)
{
  return mdh_forked || mdh_omp_level() ? 1 : mdh_omp_max_threads();
}

MDH_APART void mdh_work(void *argument)
{
  MDH_PER_THREAD int blocks_signals;
  struct mdh_team *team = (struct mdh_team *)argument;
  long worker = mdh_omp_worker(), size = mdh_omp_team_size(), parts = team->parts, part;
  unsigned long own_control = mdh_float_control();
  if (own_control != team->float_control)
    mdh_set_float_control(team->float_control);
  if (!worker)
    team->size = size;
  else if (!MDH_THREADS_ARE_THE_USERS && !blocks_signals)
    mdh_block_signals(0), blocks_signals = 1;
  if (!team->dynamic)
    team->task(team->shared, parts * worker / size, parts * (worker + 1) / size, worker);
  else
    while ((part = __atomic_fetch_add(&team->next_part, 1, __ATOMIC_RELAXED)) < parts)
      team->task(team->shared, part, part + 1, worker);
  if (own_control != team->float_control)
    mdh_set_float_control(own_control);
}

/* Returns the size of the team. */
MDH_APART long mdh_start_team(mdh_task *task, const void *shared, long parts, long threads, int dynamic)
{
  struct mdh_team team;
  int error = *mdh_errno();
  team.task = task, team.shared = shared, team.parts = parts, team.dynamic = dynamic, team.next_part = 0;
  team.float_control = mdh_float_control();
  mdh_pin_libgomp();
#ifdef MDH_LIBGOMP
  mdh_gomp_parallel(mdh_work, &team, (unsigned)threads, 0);
#else
#pragma omp parallel num_threads((int)threads)
  mdh_work(&team);
#endif
  *mdh_errno() = error;
  return team.size;
}

MDH_INLINE void mdh_parallel(struct mdh_run *run, mdh_task *task, const void *shared, long parts, long threads,
                             int dynamic)
{
  long available;
  if (threads > 1 && parts > 1 && (available = mdh_threads()) > 1) {
    threads = mdh_start_team(task, shared, parts, threads < available ? threads : available, dynamic);
    if (threads > run->threads)
      run->threads = threads;
  } else
    task(shared, 0, parts, 0);
}

#else

MDH_INLINE long mdh_threads(void)
{
  return 1;
}

MDH_INLINE void mdh_parallel(struct mdh_run *run, mdh_task *task, const void *shared, long parts, long threads,
                             int dynamic)
{
  task(shared, 0, parts, 0);
}

#endif
