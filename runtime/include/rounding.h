/* How a thread rounds, and whether it flushes denormals. Those that work for it must do the same.
   Also whether it traps on floating-point exceptions, which idle lanes may raise. */

#if defined __x86_64__

enum { MDH_STICKY_FLAGS = 0x3f, MDH_EXCEPTION_MASKS = 0x1f80 };

MDH_INLINE int mdh_traps(void)
{
  unsigned sse;
  __asm__ __volatile__("stmxcsr %0" : "=m"(sse));
  return __builtin_expect((sse & MDH_EXCEPTION_MASKS) != MDH_EXCEPTION_MASKS, 0);
}

/* SSE's word, and above it that of the x87. */
MDH_INLINE unsigned long mdh_float_control(void)
{
  unsigned sse;
  unsigned short x87;
  __asm__ __volatile__("stmxcsr %0\n fnstcw %1" : "=m"(sse), "=m"(x87));
  return (unsigned long)x87 << 32 | (sse & ~MDH_STICKY_FLAGS);
}

MDH_INLINE void mdh_set_float_control(unsigned long control)
{
  unsigned sse;
  unsigned short x87 = control >> 32;
  __asm__ __volatile__("stmxcsr %0" : "=m"(sse));
  sse = (sse & MDH_STICKY_FLAGS) | (unsigned)control;
  __asm__ __volatile__("ldmxcsr %0\n fldcw %1" : : "m"(sse), "m"(x87));
}

MDH_INLINE unsigned long mdh_rounding_upwards(unsigned long control)
{
  return (control & ~0xc0000006000ul) | 0x80000004000ul;
}

#else

MDH_INLINE unsigned long mdh_float_control(void)
{
  unsigned long control = 0;
#if defined __aarch64__
  __asm__ __volatile__("mrs %0, fpcr" : "=r"(control));
#endif
  return control;
}

enum { MDH_TRAP_ENABLES = 0x9f00 };

MDH_INLINE int mdh_traps(void)
{
  return __builtin_expect((mdh_float_control() & MDH_TRAP_ENABLES) != 0, 0);
}

MDH_INLINE void mdh_set_float_control(unsigned long control)
{
#if defined __aarch64__
  __asm__ __volatile__("msr fpcr, %0" : : "r"(control));
#endif
}

MDH_INLINE unsigned long mdh_rounding_upwards(unsigned long control)
{
  return (control & ~0xc00000ul) | 0x400000ul;
}

#endif
