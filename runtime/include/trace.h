/* MDH_TRACE=1 prints a line for each run of a region. The C library is declared under other names, so that the
   user's own declarations of it, which follow, cannot conflict. */

struct mdh_run {
  long threads; /* of the largest team so far */
  double start;
  const char *reason; /* why a device did not run the region, or other ranks */
  int is_one_rank;    /* it was built for several */
};

struct mdh_time {
  long seconds, nanoseconds;
};

extern char *mdh_getenv(const char *) __asm__("getenv");
extern char *mdh_secure_getenv(const char *) __asm__("secure_getenv");
extern int mdh_snprintf(char *, unsigned long, const char *, ...) __asm__("snprintf");
extern int mdh_dprintf(int, const char *, ...) __asm__("dprintf");
extern int mdh_clock_gettime(int, struct mdh_time *) __asm__("clock_gettime");
extern int *mdh_errno(void) __asm__("__errno_location");

struct mdh_span {
  void *start;
  unsigned long size;
};

extern int mdh_getpid(void) __asm__("getpid");
extern long mdh_read_process(int, const struct mdh_span *, unsigned long, const struct mdh_span *, unsigned long,
                             unsigned long) __asm__("process_vm_readv");

enum { MDH_STDERR = 2, MDH_MONOTONIC_CLOCK = 1 };
enum { MDH_SETTINGS_READ = 1, MDH_NO_TRACE = 2, MDH_NO_CAPTURE = 4, MDH_NO_CHECK = 8, MDH_VERIFY = 16 };
static int mdh_settings;

MDH_INLINE int mdh_may_trace(void)
{
  return __builtin_expect(!(__atomic_load_n(&mdh_settings, __ATOMIC_RELAXED) & MDH_NO_TRACE), 0);
}

/* After mdh_begin. */
MDH_INLINE int mdh_captures(void)
{
  return __builtin_expect(!(__atomic_load_n(&mdh_settings, __ATOMIC_RELAXED) & MDH_NO_CAPTURE), 0);
}

/* Likewise. */
MDH_INLINE int mdh_checks(void)
{
  return __builtin_expect(!(__atomic_load_n(&mdh_settings, __ATOMIC_RELAXED) & MDH_NO_CHECK), 0);
}

/* Likewise. */
MDH_INLINE int mdh_verifies(void)
{
  return __builtin_expect(__atomic_load_n(&mdh_settings, __ATOMIC_RELAXED) & MDH_VERIFY, 0);
}

MDH_APART double mdh_microseconds(void)
{
  struct mdh_time now;
  mdh_clock_gettime(MDH_MONOTONIC_CLOCK, &now);
  return now.seconds * 1e6 + now.nanoseconds * 1e-3;
}

MDH_INLINE int mdh_is_on(const char *variable)
{
  const char *value = mdh_getenv(variable);
  return value && value[0] && (value[0] != '0' || value[1]);
}

MDH_APART void mdh_read_settings(void)
{
  const char *folder = mdh_secure_getenv("MDH_CAPTURE");
  int settings = MDH_SETTINGS_READ | (folder && folder[0] ? 0 : MDH_NO_CAPTURE);
  settings |= (mdh_is_on("MDH_TRACE") ? 0 : MDH_NO_TRACE) | (mdh_is_on("MDH_CHECK") ? 0 : MDH_NO_CHECK);
  settings |= mdh_is_on("MDH_VERIFY") ? MDH_VERIFY : 0;
  __atomic_store_n(&mdh_settings, settings, __ATOMIC_RELAXED);
}

MDH_INLINE int mdh_traces(void)
{
  if (!__atomic_load_n(&mdh_settings, __ATOMIC_RELAXED))
    mdh_read_settings();
  return mdh_may_trace();
}

MDH_INLINE void mdh_begin(struct mdh_run *run)
{
  run->threads = 1, run->reason = 0, run->is_one_rank = 0;
  if (mdh_may_trace() && mdh_traces())
    run->start = mdh_microseconds();
}

MDH_INLINE int mdh_refused(const char *place, const char *reason)
{
  if (mdh_may_trace())
    mdh_dprintf(MDH_STDERR, "mdh: %s: original reason=%s\n", place, reason);
  return 0;
}

MDH_INLINE int mdh_finished(const struct mdh_run *run, const char *place, const char *machine)
{
  if (mdh_may_trace())
    mdh_dprintf(MDH_STDERR, "mdh: %s: %s time=%.1fus %sthreads=%ld machine=%s%s%s\n", place,
                run->is_one_rank ? "mpi" : "openmp", mdh_microseconds() - run->start,
                run->is_one_rank ? "ranks=1 " : "", run->threads, machine, run->reason ? " reason=" : "",
                run->reason ? run->reason : "");
  return 1;
}
