/* MPI, through a library that is loaded at run time. Open MPI's handles are addresses and MPICH's are integers; either
   travels in a pointer's place. An error ends the job, as is MPI's default. */

#define MDH_MPI_ENTRIES(X) \
  X(int, MPI_Init_thread, (void *, void *, int, int *)) \
  X(int, MPI_Finalize, (void)) \
  X(int, MPI_Comm_rank, (void *, int *)) \
  X(int, MPI_Comm_size, (void *, int *)) \
  X(int, MPI_Isend, (void *, int, void *, int, int, void *, void **)) \
  X(int, MPI_Irecv, (void *, int, void *, int, int, void *, void **)) \
  X(int, MPI_Test, (void **, int *, void *)) \
  X(int, MPI_Wait, (void **, void *))

struct mdh_world {
  struct {
    MDH_MPI_ENTRIES(MDH_ENTRY_POINTER)
  } mpi;
  void *everyone, *byte;
  int rank, size;
  const char *absence; /* why there is only this rank, for the trace */
  void **requests;
  long pending, room;
  volatile long uses; /* under way; a signal's handler may find some */
};

/* MPI counts in `int`s. */
enum { MDH_LONGEST_MESSAGE = 1 << 30, MDH_STATUS_WORDS = 8 };

/* Null unless this process has other ranks to serve it. A child of `fork` has none. */
MDH_INLINE struct mdh_world *mdh_ranks(void)
{
  struct mdh_world *world = mdh_known_process() ? mdh_process->world : 0;
  return world && !world->absence ? world : 0;
}

MDH_INLINE void mdh_count_use(struct mdh_world *world, int change)
{
  if (world)
    world->uses += change;
}

/* Messages between two ranks keep their order, and both sides cut them alike, so one tag serves. */
MDH_APART void mdh_post(struct mdh_world *world, int is_received, long peer, void *start, long bytes)
{
  long done, count;
  for (done = 0; done < bytes; done += count) {
    count = bytes - done < MDH_LONGEST_MESSAGE ? bytes - done : MDH_LONGEST_MESSAGE;
    if (world->pending == world->room)
      world->requests = (void **)mdh_regrown(world->requests, (world->room = 2 * world->room + 16) * sizeof(void *));
    (is_received ? world->mpi.MPI_Irecv : world->mpi.MPI_Isend)(
        (char *)start + done, (int)count, world->byte, (int)peer, 0, world->everyone,
        &world->requests[world->pending++]);
  }
}

MDH_APART void mdh_complete(struct mdh_world *world)
{
  long status[MDH_STATUS_WORDS], n;
  for (n = 0; n < world->pending; ++n)
    world->mpi.MPI_Wait(&world->requests[n], status);
  world->pending = 0;
}

MDH_APART void mdh_exchange(struct mdh_world *world, int is_received, long peer, void *start, long bytes)
{
  mdh_post(world, is_received, peer, start, bytes);
  mdh_complete(world);
}

extern int mdh_sleep(unsigned) __asm__("usleep");

enum { MDH_SPINNING_US = 20000, MDH_NAP_US = 200 };

/* It soon stops spinning, since the program may not come to a region for hours. */
MDH_APART void mdh_await_word_from(struct mdh_world *world, long peer, void *start, long bytes)
{
  long status[MDH_STATUS_WORDS];
  double since = mdh_microseconds();
  void *request = 0;
  int is_done = 0;
  world->mpi.MPI_Irecv(start, (int)bytes, world->byte, (int)peer, 0, world->everyone, &request);
  while (world->mpi.MPI_Test(&request, &is_done, status), !is_done)
    if (mdh_microseconds() - since > MDH_SPINNING_US)
      mdh_sleep(MDH_NAP_US);
}

/* From rank 0, down a binomial tree. MPI_Bcast would spin, and MPI_Ibcast allocates a schedule for each call. */
MDH_APART void mdh_broadcast(struct mdh_world *world, void *start, long bytes)
{
  long rank = world->rank, reach = rank ? rank & -rank : 2L << (31 - __builtin_clz(world->size));
  if (rank)
    mdh_await_word_from(world, rank - reach, start, bytes);
  while (reach /= 2)
    if (rank + reach < world->size)
      mdh_post(world, 0, rank + reach, start, bytes);
  mdh_complete(world);
}

/* What rank 0 tells the others before each step. Slots that do not fit follow in a second broadcast. */
struct mdh_command {
  long plan; /* its number, or -1 for the end */
  long is_new, hand, slot_bytes;
  unsigned long control; /* of floating point */
  long slots[43];
};

/* A piece by its place in its library, since each process has that at another address. */
struct mdh_whereabouts {
  unsigned long address, offset;
  const char *library;
};

MDH_APART int mdh_locate(struct mdh_library *library, unsigned long size, void *argument)
{
  struct mdh_whereabouts *place = (struct mdh_whereabouts *)argument;
  const struct mdh_segment *segment;
  for (segment = library->segments; segment < library->segments + library->segment_count; ++segment)
    if (segment->type == MDH_LOADED_SEGMENT && place->address - library->address - segment->address < segment->size)
      return place->library = library->name, place->offset = place->address - library->address, 1;
  return 0;
}

/* It also keeps that library from being unloaded, since plans and residents point into it. */
MDH_APART struct mdh_whereabouts mdh_pinned(const void *address)
{
  struct mdh_whereabouts place = {0};
  place.address = (unsigned long)address;
  mdh_each_library(mdh_locate, &place);
  if (place.library && place.library[0] && mdh_open_library)
    mdh_open_library(place.library, MDH_BIND_LAZILY | MDH_KEEP_LOADED);
  return place;
}
