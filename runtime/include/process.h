/* The one record that all units of a process share, in whichever libraries they lie. No symbol is exported for it:
   each library has a hidden pointer to it, and an ELF note that tells the others where that pointer is.
   The 1 in the pointer's name and in the note stands for the layout of all that the record leads to. */

/* Hands with no device, and with one of each driver. */
enum { MDH_KINDS_OF_HAND = 3 };

struct mdh_process {
  long lock[8];   /* a recursive pthread_mutex_t, which guards all the rest */
  long on_device; /* how many of the residents have device memory */
  struct mdh_resident *residents;
  struct mdh_device *devices[2]; /* one for each driver */
  struct mdh_world *world;
  struct mdh_crew *crews[2][MDH_KINDS_OF_HAND]; /* without other ranks, and with them */
  int drivers_loaded, forked, exiting, has_loans;
};

/* Null until some unit needs the lock. */
struct mdh_process *mdh_process __asm__("mdh_process_1") __attribute__((__weak__, __used__, __visibility__("hidden")));

struct mdh_segment {
  unsigned type, flags;
  unsigned long offset, address, physical_address, file_size, size, alignment;
};

struct mdh_library {
  unsigned long address;
  const char *name;
  const struct mdh_segment *segments;
  unsigned short segment_count;
};

struct mdh_note {
  unsigned name_size, content_size, type;
  char name[8];
  int distance; /* from here to the pointer */
};

typedef int mdh_visitor(struct mdh_library *, unsigned long, void *);

extern int mdh_each_library(mdh_visitor *, void *) __asm__("dl_iterate_phdr");
extern int mdh_on_fork(void (*)(void), void (*)(void), void (*)(void)) __asm__("pthread_atfork");
extern int mdh_mutexattr_init(void *) __asm__("pthread_mutexattr_init");
extern int mdh_mutexattr_settype(void *, int) __asm__("pthread_mutexattr_settype");
extern int mdh_mutex_init(void *, const void *) __asm__("pthread_mutex_init");
extern int mdh_mutex_lock(void *) __asm__("pthread_mutex_lock");
extern int mdh_mutex_trylock(void *) __asm__("pthread_mutex_trylock");
extern int mdh_mutex_unlock(void *) __asm__("pthread_mutex_unlock");

enum { MDH_LOADED_SEGMENT = 1, MDH_NOTE_SEGMENT = 4, MDH_RECURSIVE_MUTEX = 1 };

MDH_APART __attribute__((__noreturn__)) void mdh_give_up(const char *place, const char *what)
{
  mdh_dprintf(MDH_STDERR, "mdh: %s: error: %s, so no right result is possible\n", place, what);
  __builtin_abort();
}

MDH_INLINE struct mdh_process *mdh_known_process(void)
{
  return __atomic_load_n(&mdh_process, __ATOMIC_ACQUIRE);
}

MDH_APART struct mdh_process **mdh_noted_pointer(const char *notes, unsigned long size, unsigned long alignment)
{
  unsigned long at = 0, mask = alignment == 8 ? 7 : 3;
  while (at + sizeof(struct mdh_note) <= size) {
    const struct mdh_note *note = (const struct mdh_note *)(notes + at);
    if (note->type == 1 && note->name_size == 6 && !__builtin_memcmp(note->name, "mdhcc", 6))
      return (struct mdh_process **)((unsigned long)&note->distance + note->distance);
    at = (at + __builtin_offsetof(struct mdh_note, name) + note->name_size + mask) & ~mask;
    at = (at + note->content_size + mask) & ~mask;
  }
  return 0;
}

/* Takes the record from a library that has it, and gives it to one that has not. */
MDH_APART int mdh_exchange_process(struct mdh_library *library, unsigned long size, void *argument)
{
  struct mdh_process **found = (struct mdh_process **)argument, **pointer = 0;
  const struct mdh_segment *segment = library->segments;
  for (; !pointer && segment < library->segments + library->segment_count; ++segment)
    if (segment->type == MDH_NOTE_SEGMENT)
      pointer = mdh_noted_pointer((char *)(library->address + segment->address), segment->size, segment->alignment);
  if (pointer && *pointer)
    *found = *pointer;
  else if (pointer)
    __atomic_store_n(pointer, *found, __ATOMIC_RELEASE);
  return 0;
}

MDH_APART void mdh_reset_lock(struct mdh_process *process)
{
  long attributes;
  mdh_mutexattr_init(&attributes);
  mdh_mutexattr_settype(&attributes, MDH_RECURSIVE_MUTEX);
  mdh_mutex_init(process->lock, &attributes);
}

/* This is a visitor only so as to run under the loader's lock, which keeps two libraries from making a record each. */
MDH_APART int mdh_join_process(struct mdh_library *library, unsigned long size, void *may_create)
{
  struct mdh_process *process = 0;
  mdh_each_library(mdh_exchange_process, &process);
  if (!process && *(int *)may_create && (process = (struct mdh_process *)__builtin_calloc(1, sizeof *process)))
    mdh_reset_lock(process);
  if (process) {
    mdh_each_library(mdh_exchange_process, &process);
    __atomic_store_n(&mdh_process, process, __ATOMIC_RELEASE); /* even if a linker script has dropped the note */
  }
  return 1;
}

/* A library may be loaded while a data block is open, and may run regions in constructors of its own. */
MDH_APART __attribute__((__constructor__(101))) void mdh_find_process(void)
{
  int may_create = 0;
  __asm__(".pushsection .note.mdhcc, \"a\", %note\n"
          ".balign 4\n"
          ".long 6, 4, 1\n"
          ".asciz \"mdhcc\"\n"
          ".balign 4\n"
          ".long mdh_process_1 - .\n"
          ".popsection");
  if (!mdh_known_process())
    mdh_each_library(mdh_join_process, &may_create);
}

/* The child has neither the thread that may have held the lock, nor the threads of the drivers. */
MDH_APART void mdh_start_child(void)
{
  if (mdh_process) {
    mdh_reset_lock(mdh_process);
    mdh_process->forked = mdh_process->drivers_loaded;
  }
}

/* Null if there is no memory for the record. */
MDH_APART struct mdh_process *mdh_lock(void)
{
  static int ready_for_fork;
  int may_create = 1;
  if (!__atomic_load_n(&ready_for_fork, __ATOMIC_ACQUIRE)) {
    mdh_on_fork(0, 0, mdh_start_child);
    __atomic_store_n(&ready_for_fork, 1, __ATOMIC_RELEASE);
  }
  if (!mdh_known_process())
    mdh_each_library(mdh_join_process, &may_create);
  if (mdh_known_process())
    mdh_mutex_lock(mdh_process->lock);
  return mdh_known_process();
}

MDH_INLINE void mdh_unlock(void)
{
  mdh_mutex_unlock(mdh_process->lock);
}
