/* Drivers change errno and the floating-point environment, fail in an unusual one, and need a deep stack. */

struct mdh_caller {
  int error;
  unsigned long control, status[4];
};

/* Declares a variable. Until the function returns, the floating-point environment is the default one. */
#define MDH_PRESERVE_CALLER \
  struct mdh_caller caller __attribute__((__cleanup__(mdh_restore_caller))) = mdh_save_caller()

MDH_APART struct mdh_caller mdh_save_caller(void)
{
  struct mdh_caller caller = {0};
#if defined __x86_64__
  unsigned usual = 0x1f80;
  __asm__ __volatile__("fnstenv %0\n fninit\n stmxcsr %1\n ldmxcsr %2"
                       : "=m"(caller.status), "=m"(*(mdh_u32_at *)&caller.control)
                       : "m"(usual));
#elif defined __aarch64__
  __asm__ __volatile__("mrs %0, fpcr\n mrs %1, fpsr\n msr fpcr, xzr" : "=r"(caller.control), "=r"(caller.status[0]));
#endif
  caller.error = *mdh_errno();
  return caller;
}

MDH_APART void mdh_restore_caller(struct mdh_caller *caller)
{
#if defined __x86_64__
  __asm__ __volatile__("fldenv %0\n ldmxcsr %1" : : "m"(caller->status), "m"(*(mdh_u32_at *)&caller->control));
#elif defined __aarch64__
  __asm__ __volatile__("msr fpcr, %0\n msr fpsr, %1" : : "r"(caller->control), "r"(caller->status[0]));
#endif
  *mdh_errno() = caller->error;
}

extern unsigned long mdh_thread_self(void) __asm__("pthread_self");
extern int mdh_thread_attributes(unsigned long, void *) __asm__("pthread_getattr_np");
extern int mdh_attr_getstack(const void *, unsigned long *, unsigned long *) __asm__("pthread_attr_getstack");
extern int mdh_attr_destroy(void *) __asm__("pthread_attr_destroy");

enum { MDH_DRIVER_STACK = 1 << 20 };

/* A coroutine's stack lies outside its thread's, and counts as too small, since its size is unknown. */
MDH_APART int mdh_stack_suffices(void)
{
  MDH_PER_THREAD unsigned long bottom, size;
  unsigned long left;
  if (!size) {
    long attributes[8];
    if (mdh_thread_attributes(mdh_thread_self(), attributes))
      return 1; /* the main thread, where /proc is missing */
    mdh_attr_getstack(attributes, &bottom, &size);
    mdh_attr_destroy(attributes);
  }
  left = (unsigned long)__builtin_frame_address(0) - bottom;
  return left >= MDH_DRIVER_STACK && left <= size;
}
