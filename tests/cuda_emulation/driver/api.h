// What the entry points of the driver API share: error codes, the device's state, and streams.
#pragma once
#include "machine.h"

#include <deque>
#include <functional>
#include <mutex>

namespace emulation {

enum Result {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NOT_INITIALIZED = 3,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_IMAGE = 200,
  INVALID_CONTEXT = 201,
  NO_BINARY_FOR_GPU = 209,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  NOT_READY = 600,
  LAUNCH_OUT_OF_RESOURCES = 701,
  LAUNCH_FAILED = 719,
};

// device.cpp

constexpr int DEFAULT_SHARED_LIMIT = 48 << 10;

struct Device {
  int capability, multiprocessors, shared_limit;
  size_t memory;
  long refused_launch, failing_launch;
  Result failure; // once a kernel has failed, so does every later call
};

extern Device device;
extern std::mutex api_lock;
Result context_status();

// Begins every call that needs a current context.
#define ENTER                           \
  std::lock_guard lock(api_lock);       \
  if (Result status = context_status()) \
  return status

// streams.cpp

// Work is done as late as possible, so a missing synchronisation gives wrong results.
struct Stream {
  bool is_blocking;
  std::deque<std::function<void()>> queue;
  size_t done;
};

// A null stream is the legacy default stream.
void enqueue(Stream *, std::function<void()> work);
Result finish(Stream *);
Result finish_all();
extern "C" Result cuCtxSynchronize();

} // namespace emulation
