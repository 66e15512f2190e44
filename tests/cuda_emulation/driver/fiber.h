// Coroutines with stacks. ucontext only starts one, since each of its switches costs a system call.
#pragma once
#include "machine.h"

#include <sys/mman.h>
#include <ucontext.h>

namespace emulation {

class Fiber {
public:
  // Runs until the fiber yields. The first call starts `body`, which must never return.
  [[gnu::noinline]] void resume(void (*body)())
  {
    if (__builtin_setjmp(caller))
      return;
    if (started)
      jump(own);
    start(body);
  }

  [[gnu::noinline]] void yield()
  {
    if (!__builtin_setjmp(own))
      jump(caller);
  }

private:
  static constexpr size_t STACK = 1 << 20, GUARD = 1 << 16;

  // The compiler requires a jump to be in another function than its target.
  [[noreturn, gnu::noinline]] static void jump(void **target) { __builtin_longjmp(target, 1); }

  [[gnu::noinline]] void start(void (*body)())
  {
    static unsigned count;
    void *stack = mmap(nullptr, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED || mprotect(stack, GUARD, PROT_NONE))
      fault("the host cannot spare a stack");
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = STACK - ++count % 128 * 576; // or all the tops would share a few cache sets
    makecontext(&context, body, 0);
    started = true;
    setcontext(&context);
  }

  void *own[5], *caller[5];
  bool started;
};

} // namespace emulation
