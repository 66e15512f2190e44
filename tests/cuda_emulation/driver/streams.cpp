// The driver API: streams and events. Queued work runs only when the host waits for it, or for what depends on it.
#include "api.h"

#include <chrono>
#include <memory>

namespace emulation {
namespace {

using Clock = std::chrono::steady_clock;

// The work that a stream had been given at some moment.
struct Mark {
  Stream *stream;
  size_t count;

  void operator()() const
  {
    while (stream->done < count) {
      std::function<void()> work = std::move(stream->queue.front());
      stream->queue.pop_front();
      if (!device.failure)
        work();
      ++stream->done;
    }
  }
};

struct Event {
  Mark mark;
  std::shared_ptr<Clock::time_point> time;
};

// The default stream comes first. None is ever freed, since events may outlive it.
std::deque<Stream> &streams = *new std::deque<Stream>(1);

Mark mark(Stream &stream) { return {&stream, stream.done + stream.queue.size()}; }

// The stream to use, once it has been put in order with those that it synchronises with implicitly.
Stream &ordered(Stream *given)
{
  Stream &own = given ? *given : streams[0];
  for (Stream &other : streams)
    if (!other.queue.empty() && (given ? own.is_blocking && &other == &streams[0] : other.is_blocking))
      own.queue.push_back(mark(other));
  return own;
}

} // namespace

void enqueue(Stream *stream, std::function<void()> work) { ordered(stream).queue.push_back(std::move(work)); }

Result finish(Stream *stream)
{
  mark(ordered(stream))();
  return device.failure;
}

Result finish_all()
{
  for (auto stream = streams.rbegin(); stream != streams.rend(); ++stream)
    mark(*stream)();
  return device.failure;
}

extern "C" {

Result cuCtxSynchronize()
{
  ENTER;
  return finish_all();
}

Result cuStreamCreate(Stream **stream, unsigned flags)
{
  constexpr unsigned NON_BLOCKING = 1;
  ENTER;
  *stream = &streams.emplace_back(Stream{!(flags & NON_BLOCKING), {}, 0});
  return SUCCESS;
}

Result cuStreamSynchronize(Stream *stream)
{
  ENTER;
  return finish(stream);
}

Result cuStreamDestroy_v2(Stream *stream) { return cuStreamSynchronize(stream); }

Result cuStreamWaitEvent(Stream *stream, Event *event, unsigned)
{
  ENTER;
  if (event->time)
    enqueue(stream, event->mark);
  return SUCCESS;
}

Result cuEventCreate(Event **event, unsigned)
{
  ENTER;
  *event = new Event();
  return SUCCESS;
}

Result cuEventDestroy_v2(Event *event)
{
  delete event;
  return SUCCESS;
}

Result cuEventRecord(Event *event, Stream *stream)
{
  ENTER;
  event->time = std::make_shared<Clock::time_point>();
  enqueue(stream, [time = event->time] { *time = Clock::now(); });
  event->mark = mark(stream ? *stream : streams[0]);
  return SUCCESS;
}

Result cuEventSynchronize(Event *event)
{
  ENTER;
  if (event->time)
    event->mark();
  return device.failure;
}

Result cuEventElapsedTime(float *milliseconds, Event *start, Event *end)
{
  ENTER;
  if (!start->time || !end->time)
    return INVALID_HANDLE;
  if (start->mark.stream->done < start->mark.count || end->mark.stream->done < end->mark.count)
    return NOT_READY;
  *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  return SUCCESS;
}

} // extern "C"
} // namespace emulation
