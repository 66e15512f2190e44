// Runs a grid in an order that exposes races: the last block first, and each warp on to its next barrier before
// another moves. Threads go in ascending order in even blocks, and in descending order in odd ones.
#include "fiber.h"

namespace emulation {

Index threadIdx, blockIdx, blockDim, gridDim;

namespace {

// Where a thread waits: at a collective instruction, at a barrier (nothing to perform), or at the end (line 0).
struct Stop {
  int line;
  void (*perform)(Lanes);
  bool operator==(const Stop &) const = default;
};
constexpr Stop END = {};

const Kernel *kernel;
void **parameters;
Fiber fibers[MOST_THREADS];
bool on_fiber;
Stop last_stop;
const void *lane_operands[WARP];

void expect_same(Stop one, Stop other)
{
  if (one == other)
    return;
  Stop missed = one == END ? other : one;
  fault("not all threads reach the %s on line %d", missed.perform ? "warp instruction" : "barrier", missed.line);
}

void stop_at(Stop stop)
{
  if (!on_fiber)
    expect_same(stop, END);
  last_stop = stop;
  fibers[threadIdx.x].yield();
}

void run_threads_forever()
{
  for (;;) {
    kernel->call(parameters);
    stop_at(END);
  }
}

Stop advance(unsigned thread)
{
  threadIdx.x = thread;
  on_fiber = true;
  fibers[thread].resume(run_threads_forever);
  on_fiber = false;
  return last_stop;
}

unsigned in_turn(unsigned n, unsigned count) { return blockIdx.x % 2 ? count - 1 - n : n; }

// Runs a warp to its next barrier or its end.
Stop run_warp(unsigned warp, bool is_fresh)
{
  unsigned first = warp * WARP, lanes = std::min(WARP, blockDim.x - first);
  std::fill(lane_operands + lanes, lane_operands + WARP, nullptr);
  for (;; is_fresh = false) {
    Stop stop = advance(first + in_turn(0, lanes));
    for (unsigned n = 1; n < lanes; ++n)
      if (is_fresh && stop == END) { // one lane never waited, so none may, and plain calls will do
        threadIdx.x = first + in_turn(n, lanes);
        kernel->call(parameters);
      } else
        expect_same(stop, advance(first + in_turn(n, lanes)));
    if (!stop.perform)
      return stop;
    stop.perform(lane_operands);
  }
}

void run_block()
{
  unsigned warps = (blockDim.x + WARP - 1) / WARP;
  for (bool is_fresh = true;; is_fresh = false) {
    Stop stop = run_warp(in_turn(0, warps), is_fresh);
    for (unsigned n = 1; n < warps; ++n)
      expect_same(stop, run_warp(in_turn(n, warps), is_fresh));
    if (stop == END)
      return;
  }
}

} // namespace

void barrier(int line) { stop_at({line, nullptr}); }

void collective(int line, void (*perform)(Lanes), const void *operands)
{
  lane_operands[threadIdx.x % WARP] = operands;
  stop_at({line, perform});
}

unsigned long shuffle(int line, unsigned mask, unsigned long value, unsigned source_lane)
{
  struct Exchange {
    unsigned long sent, source_lane;
    mutable unsigned long received;
  } own = {value, source_lane, 0xFEFEFEFEFEFEFEFE};
  if (mask != ~0u)
    fault("only shuffles of the whole warp are emulated");
  auto perform = [](Lanes lanes) {
    auto exchanges = reinterpret_cast<const Exchange *const *>(lanes);
    for (unsigned lane = 0; lane < WARP && exchanges[lane]; ++lane)
      if (const Exchange *source = exchanges[exchanges[lane]->source_lane])
        exchanges[lane]->received = source->sent;
  };
  collective(line, perform, &own);
  return own.received;
}

void run_grid(const Kernel &launched, void **values, unsigned blocks, unsigned threads, size_t shared_bytes)
{
  Guarded shared(shared_bytes, 1024);
  Running running(launched);
  kernel = &launched, parameters = values;
  shared_memory = shared.start, shared_size = shared.size;
  gridDim = {blocks, 1, 1}, blockDim = {threads, 1, 1};
  for (unsigned n = blocks; n > 0; --n) {
    blockIdx.x = n - 1;
    fill_with_garbage(shared.start, shared.size);
    run_block();
    end_copies();
    end_wgmma();
  }
  if (!shared.intact())
    fault("some thread wrote out of bounds, beside shared memory");
  check_global_canaries();
}

} // namespace emulation
