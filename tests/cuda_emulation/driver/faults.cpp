// Reports what real hardware might forgive, or punish only sometimes. A fault aborts: an error code would let the
// program fall back to the CPU and print the right result.
#include "machine.h"

#include <csignal>
#include <cstdarg>

namespace emulation {
namespace {

constexpr int SIGNALS[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE};
struct sigaction previous_actions[NSIG];
const Kernel *running;

void report_signal(int signal)
{
  // The alignment checks trap, which is SIGILL on x86-64 and SIGTRAP on AArch64.
  bool trapped = signal == SIGILL || signal == SIGTRAP;
  fault("%s", trapped ? "misaligned access" : signal == SIGFPE ? "division by zero" : "access out of bounds");
}

} // namespace

void fault(const char *format, ...)
{
  fputs("cuda emulation: ", stderr);
  if (running)
    fprintf(stderr, "%s, block %u, thread %u: ", running->name, blockIdx.x, threadIdx.x);
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  abort();
}

Running::Running(const Kernel &kernel)
{
  running = &kernel;
  struct sigaction action = {};
  action.sa_handler = report_signal;
  for (int signal : SIGNALS)
    sigaction(signal, &action, &previous_actions[signal]);
}

Running::~Running()
{
  running = nullptr;
  for (int signal : SIGNALS)
    sigaction(signal, &previous_actions[signal], nullptr);
}

} // namespace emulation
