/* A program counts on the signals that its one thread blocks to stay pending. So the threads that it does not know of
   must block them all. */

struct mdh_signals {
  unsigned long bits[16];
};

extern int mdh_mask_signals(int, const struct mdh_signals *, struct mdh_signals *) __asm__("sigprocmask");

enum { MDH_SIG_BLOCK = 0, MDH_SIG_SETMASK = 2 };
/* A thread brings these on itself. */
enum { MDH_SIGILL = 4, MDH_SIGTRAP = 5, MDH_SIGABRT = 6, MDH_SIGBUS = 7, MDH_SIGFPE = 8, MDH_SIGSEGV = 11 };
enum { MDH_SIGPIPE = 13, MDH_SIGPROF = 27, MDH_SIGSYS = 31 };

/* For this thread, and those that it starts. `before` may be null. */
MDH_APART void mdh_block_signals(struct mdh_signals *before)
{
  unsigned long own = 1ul << MDH_SIGILL | 1ul << MDH_SIGTRAP | 1ul << MDH_SIGABRT | 1ul << MDH_SIGBUS | 1ul << MDH_SIGFPE |
                      1ul << MDH_SIGSEGV | 1ul << MDH_SIGPIPE | 1ul << MDH_SIGPROF | 1ul << MDH_SIGSYS;
  struct mdh_signals others = {{0}};
  others.bits[0] = ~(own >> 1);
  mdh_mask_signals(MDH_SIG_BLOCK, &others, before);
}
