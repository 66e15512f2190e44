/* Under a launcher such as mpirun, rank 0 runs the program. The others never reach `main`: they serve its regions. */

extern int mdh_set_variable(const char *, const char *, int) __asm__("setenv");
extern long mdh_parse_integer(const char *) __asm__("atol");
extern int mdh_cores(void) __asm__("get_nprocs");
extern int mdh_at_exit(void (*)(void)) __asm__("atexit");
extern void mdh_exit(int) __asm__("exit") __attribute__((__noreturn__));
extern void mdh_exit_now(int) __asm__("_exit") __attribute__((__noreturn__));
extern int mdh_flush(void *) __asm__("fflush");
extern int mdh_mutex_timedlock(void *, const struct mdh_time *) __asm__("pthread_mutex_timedlock");
extern int mdh_new_thread_key(unsigned *, void (*)(void *)) __asm__("pthread_key_create");
extern int mdh_set_thread_key(unsigned, const void *) __asm__("pthread_setspecific");
static int mdh_users_mpi(void *, void *) __attribute__((__weakref__("MPI_Init")));

enum { MDH_ONE_THREAD_AT_A_TIME = 2, MDH_MPICH_WORLD = 0x44000000, MDH_MPICH_BYTE = 0x4c00010d, MDH_END = -1 };
enum { MDH_ABI_ONE_THREAD_AT_A_TIME = 2048, MDH_ABI_WORLD = 0x101, MDH_ABI_BYTE = 0x247 };
enum { MDH_WALL_CLOCK = 0, MDH_PATIENCE_S = 5 };

/* The first of these variables that is set, as a number; or -1. */
MDH_APART long mdh_launchers_number(const char *names)
{
  for (; *names; names += __builtin_strlen(names) + 1)
    if (mdh_getenv(names))
      return mdh_parse_integer(mdh_getenv(names));
  return -1;
}

MDH_APART const char *mdh_why_alone(void)
{
  long size = mdh_launchers_number("OMPI_COMM_WORLD_SIZE\0PMI_SIZE\0SLURM_STEP_NUM_TASKS\0");
  if (size < 2 || mdh_getenv("MDH_MPI_TAKEN"))
    return "one-rank";
  return mdh_users_mpi || (mdh_find_symbol && mdh_find_symbol(0, "MPI_Init")) ? "own-mpi" : 0;
}

/* That of MPI 5. A library with an ABI of its own may have the function too, and then gives -1. */
MDH_APART int mdh_has_standard_abi(void *library)
{
  int (*get_version)(int *, int *) = (int (*)(int *, int *))mdh_find_symbol(library, "MPI_Abi_get_version");
  int major = -1, minor;
  return get_version && !get_version(&major, &minor) && major > 0;
}

/* Returns whether there is such a library, which has then been started. */
MDH_APART int mdh_load_mpi(struct mdh_world *world, const char *file)
{
  void *library = mdh_open_library ? mdh_open_library(file, MDH_BIND_LAZILY | MDH_BIND_GLOBALLY) : 0;
  int threading = MDH_ONE_THREAD_AT_A_TIME, provided;
  if (!library || !mdh_find_entries(library, MDH_MPI_ENTRIES(MDH_ENTRY_NAME), &world->mpi))
    return 0;
  if (mdh_has_standard_abi(library)) {
    world->everyone = (void *)MDH_ABI_WORLD, world->byte = (void *)MDH_ABI_BYTE;
    threading = MDH_ABI_ONE_THREAD_AT_A_TIME;
  } else if ((world->everyone = mdh_find_symbol(library, "ompi_mpi_comm_world")))
    world->byte = mdh_find_symbol(library, "ompi_mpi_byte");
  else
    world->everyone = (void *)MDH_MPICH_WORLD, world->byte = (void *)MDH_MPICH_BYTE;
  world->mpi.MPI_Init_thread(0, 0, threading, &provided);
  return 1;
}

/* MPICH's launchers set PMI_SIZE. Slurm's may start either kind, with that variable or without. */
MDH_APART int mdh_load_usual_mpi(struct mdh_world *world)
{
  const char *names = !mdh_getenv("OMPI_COMM_WORLD_SIZE") && mdh_getenv("PMI_SIZE")
                          ? "libmpi.so.12\0libmpich.so.12\0libmpi.so.40\0"
                          : "libmpi.so.40\0libmpi.so.12\0libmpich.so.12\0";
  while (*names && !mdh_load_mpi(world, names))
    names += __builtin_strlen(names) + 1;
  return *names;
}

/* Without a library, each rank would run the whole program. */
MDH_APART void mdh_start_mpi(struct mdh_world *world)
{
  const char *given = mdh_secure_getenv("MDH_MPI_LIBRARY");
  if (!(given ? mdh_load_mpi(world, given) : mdh_load_usual_mpi(world))) {
    mdh_dprintf(MDH_STDERR, "mdh: error: cannot load %s; name MPI's shared library in MDH_MPI_LIBRARY\n",
                given ? given : "MPI");
    mdh_exit_now(1);
  }
  world->mpi.MPI_Comm_rank(world->everyone, &world->rank), world->mpi.MPI_Comm_size(world->everyone, &world->size);
  if (world->size < 2) {
    mdh_dprintf(MDH_STDERR, "mdh: error: the MPI library is not the launcher's; name that in MDH_MPI_LIBRARY\n");
    mdh_exit_now(1);
  }
  mdh_set_variable("MDH_MPI_TAKEN", "1", 1); /* the programs that this one starts are no ranks */
}

/* Unless they are bound to cores of their own, the ranks on a node would each start a thread for every core. */
MDH_APART void mdh_share_cores(void)
{
  long neighbours = mdh_launchers_number("OMPI_COMM_WORLD_LOCAL_SIZE\0MPI_LOCALNRANKS\0SLURM_STEP_TASKS_PER_NODE\0");
  long cores = neighbours > 0 && mdh_cores() > neighbours ? mdh_cores() / neighbours : 1;
  int (*get)(void) = (int (*)(void))mdh_find_symbol(0, "omp_get_max_threads");
  void (*set)(int) = (void (*)(int))mdh_find_symbol(0, "omp_set_num_threads");
  if (neighbours > 1 && get && set && get() > cores && !mdh_getenv("OMP_NUM_THREADS"))
    set((int)cores);
}

MDH_APART const struct mdh_piece *mdh_identified(struct mdh_set script)
{
  const unsigned long *loaded_at;
  const char *name;
  void *library;
  if (!script.count || script.at->start % (1 << MDH_VERB_BITS) != MDH_IDENTIFY)
    return 0;
  name = (const char *)(script.at + 1), library = mdh_open_library(*name ? name : 0, MDH_BIND_LAZILY);
  if (!library || mdh_library_info(library, MDH_LIBRARY_RECORD, &loaded_at))
    mdh_give_up(name, "a rank cannot load this library");
  return (const struct mdh_piece *)(*loaded_at + (script.at->start >> MDH_VERB_BITS));
}

/* One that it cannot open leaves the work to its CPU. */
MDH_APART void mdh_take_seat(struct mdh_hand *hand, const struct mdh_piece *piece)
{
  long position = mdh_launchers_number("OMPI_COMM_WORLD_LOCAL_RANK\0MPI_LOCALRANKID\0SLURM_LOCALID\0");
  const char *failure;
  if (!piece || !piece->seating || hand->seating)
    return;
  hand->seating = piece->seating;
  if ((failure = hand->seating->open(hand, position > 0 ? position : 0)))
    mdh_dprintf(MDH_STDERR, "mdh: warning: rank %d has no device (%s)\n", mdh_process->world->rank, failure);
}

/* Each kind of crew has a hand and plans of its own. */
struct mdh_service {
  struct mdh_hand hand;
  struct mdh_set scripts[MDH_MOST_REMEMBERED + 8];
  const struct mdh_piece *pieces[MDH_MOST_REMEMBERED + 8];
};

MDH_APART void mdh_obey(struct mdh_world *world, struct mdh_service *service, struct mdh_command *command)
{
  struct mdh_set *script = &service->scripts[command->plan];
  long slots[command->slot_bytes / sizeof(long) + 1];
  if (command->slot_bytes > (long)sizeof command->slots)
    mdh_broadcast(world, slots, command->slot_bytes);
  else
    __builtin_memcpy(slots, command->slots, command->slot_bytes);
  if (command->is_new) {
    mdh_exchange(world, 1, 0, &script->count, sizeof script->count);
    script->at = (struct mdh_range *)mdh_regrown(script->at, script->count * sizeof *script->at);
    mdh_exchange(world, 1, 0, script->at, script->count * sizeof *script->at);
    mdh_take_seat(&service->hand, service->pieces[command->plan] = mdh_identified(*script));
  }
  mdh_set_float_control(command->control);
  mdh_follow(&service->hand, *script, service->pieces[command->plan], slots);
  mdh_exchange(world, 0, 0, service->hand.reply, service->hand.reply_bytes);
}

MDH_APART __attribute__((__noreturn__)) void mdh_serve(struct mdh_world *world)
{
  struct mdh_service *services = (struct mdh_service *)mdh_zeros(MDH_KINDS_OF_HAND, sizeof *services);
  struct mdh_command command;
  while (mdh_broadcast(world, &command, sizeof command), command.plan != MDH_END)
    mdh_obey(world, &services[command.hand], &command);
  world->mpi.MPI_Finalize();
  world->absence = "exit";
  mdh_exit(0);
}

/* A serving rank has to run MPI's exit handlers, or MPICH's launcher takes it for dead and kills the job. This one
   comes after those, and keeps it from the program's own handlers and destructors. */
MDH_APART void mdh_end_service(void)
{
  if (mdh_process->world->rank && mdh_process->world->absence)
    mdh_exit_now(0);
}

/* Regions that come later, in destructors or other threads, run alone. A signal's handler may exit in the middle of a
   step, even on a thread that the step waits for. Then only the launcher can end the other ranks. */
MDH_APART void mdh_dismiss(void)
{
  struct mdh_command command = {MDH_END};
  struct mdh_world *world = mdh_ranks();
  struct mdh_time deadline;
  if (!world)
    return;
  mdh_clock_gettime(MDH_WALL_CLOCK, &deadline), deadline.seconds += MDH_PATIENCE_S;
  if (mdh_mutex_timedlock(mdh_process->lock, &deadline) || world->uses) {
    mdh_dprintf(MDH_STDERR, "mdh: error: the program exits in the middle of a region\n");
    mdh_flush(0), mdh_exit_now(1);
  }
  if (!world->absence) {
    mdh_evict();
    mdh_broadcast(world, &command, sizeof command);
    world->mpi.MPI_Finalize();
    world->absence = "exit";
  }
  mdh_unlock();
}

/* After `pthread_exit` in `main`, MPI's own threads would keep the process alive. */
MDH_APART void mdh_dismiss_with_thread(void *world)
{
  mdh_lock(), mdh_dismiss(), mdh_unlock();
}

MDH_APART void mdh_orphan(void)
{
  mdh_process->world->absence = "fork";
}

MDH_APART __attribute__((__constructor__(102))) void mdh_join_world(void)
{
  struct mdh_world *world = 0;
  int error = *mdh_errno();
  unsigned key;
  if (!mdh_lock())
    return;
  if (!mdh_process->world) {
    world = mdh_process->world = (struct mdh_world *)mdh_zeros(1, sizeof *world);
    world->absence = mdh_why_alone();
  }
  mdh_unlock();
  if (world && !world->absence) {
    mdh_at_exit(mdh_end_service);
    mdh_start_mpi(world);
    mdh_share_cores();
    if (world->rank)
      mdh_serve(world);
    mdh_pinned(&mdh_everything);
    if (!mdh_new_thread_key(&key, mdh_dismiss_with_thread))
      mdh_set_thread_key(key, world);
    mdh_at_exit(mdh_dismiss), mdh_on_fork(0, 0, mdh_orphan);
  }
  *mdh_errno() = error;
}
