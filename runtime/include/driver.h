/* What generated code says about a region's kernels, and what OpenCL and CUDA each have to offer. */

#ifndef __clang__
#pragma GCC diagnostic ignored "-Wcast-qual"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Woverlength-strings"
#endif

/* The trace's word for what went wrong, or null. */
typedef const char *mdh_failure;

struct mdh_kernel {
  const char *name;
  long items;       /* in a work-group */
  long local_bytes; /* CUDA's dynamic shared memory */
};

/* MDH_NEEDS_FLOAT asks for denormals, and for correctly rounded quotients and roots. */
enum { MDH_NEEDS_DOUBLE = 1, MDH_NEEDS_FLOAT = 2 };

struct mdh_program {
  const struct mdh_driver *driver;
  const char *code; /* OpenCL C, or a fatbin */
  int needs;
  long kernel_count;
  const struct mdh_kernel *kernels;
  /* The rest starts as zeros. */
  mdh_failure failure; /* one that would only recur */
  struct mdh_device *device;
  void *module, **functions;
  struct mdh_program *next;
};

/* Those of this unit that have a device, the latest first. */
static struct mdh_program *mdh_programs;

enum { MDH_MOST_DEVICES = 64 };

/* Uploads have a queue of their own, so that they overlap the kernels. */
enum { MDH_KERNEL_QUEUE, MDH_COPY_QUEUE, MDH_QUEUES };

/* Where a caller keeps its own device arrays. During a call with a site, the unit's programs run there. */
struct mdh_site {
  struct mdh_device *device; /* null at first */
  void *context, *handle;    /* OpenCL's, and its device */
  long number;               /* CUDA's device */
};

static struct mdh_site *mdh_site;
static const struct mdh_driver *mdh_site_driver; /* null between such calls */

/* Each driver's own record starts with this. */
struct mdh_device {
  const struct mdh_site *site; /* null unless it is a caller's */
  long position;               /* in MDH_DEVICES */
  long seat;                   /* distinct among those that may run at once */
  long number, units, capacity, largest_buffer;
  double speed; /* roughly, in cores of a CPU */
  char name[256];
  void *context, *queues[MDH_QUEUES];
  long programs;
  long allocated; /* bytes, with those in the pool */
  struct mdh_memory *pool;
};

struct mdh_memory {
  struct mdh_device *device;
  void *buffer;
  long size;
  struct mdh_memory *next; /* in the pool */
};

enum mdh_direction { MDH_UPLOAD, MDH_DOWNLOAD };

/* Rows of `width` bytes, which start `pitch` apart on both sides. */
struct mdh_copy {
  enum mdh_direction direction;
  char *host;
  void *buffer;
  long offset, width, rows, pitch;
};

/* A kernel's argument: `size` bytes at `value`, or with no size, the address `shift` bytes into `buffer`. */
struct mdh_parameter {
  const void *value;
  long size;
  void *buffer;
  long shift;
};

struct mdh_timer {
  void *events[2];
};

struct mdh_dispatch {
  const struct mdh_kernel *kernel;
  void *function;
  long groups, count;
  const struct mdh_parameter *parameters;
  struct mdh_timer *timer; /* or null */
};

/* `copy` and `launch` only put work in a queue. All but `open` and `close` go between `enter` and `leave`. */
struct mdh_driver {
  const char *name;
  int place;          /* among the process's devices */
  int shares_buffers; /* a copy may fill one part of a buffer while a kernel uses another */
  long device_size;
  mdh_failure (*open)(struct mdh_device *);
  void (*close)(struct mdh_device *); /* also what `open` has left half done */
  mdh_failure (*enter)(struct mdh_device *);
  void (*leave)(struct mdh_device *);
  mdh_failure (*build)(struct mdh_program *);
  void (*discard)(struct mdh_program *); /* also what `build` has left half done */
  void *(*allocate)(struct mdh_device *, long bytes);
  void (*release)(struct mdh_device *, void *buffer);
  mdh_failure (*copy)(struct mdh_device *, const struct mdh_copy *);
  mdh_failure (*launch)(struct mdh_device *, const struct mdh_dispatch *);
  mdh_failure (*wait)(struct mdh_device *, int queue);
  double (*stop)(struct mdh_device *, struct mdh_timer *); /* microseconds, of a kernel that has ended */
};

/* A driver that the program has already comes first, since tools such as Oclgrind preload theirs. */
MDH_APART int mdh_load_driver(const char *file, const char *names, void *pointers)
{
  void *library = 0;
  if (!mdh_open_library || !mdh_find_symbol || !mdh_auxiliary_value(MDH_LOADER_ADDRESS))
    return 0; /* drivers crash in a static program */
  ++mdh_process->drivers_loaded; /* already, since another thread may fork meanwhile */
  if (!mdh_find_symbol(0, names) && !(library = mdh_open_library(file, MDH_BIND_LAZILY))) {
    --mdh_process->drivers_loaded;
    return 0;
  }
  return mdh_find_entries(library, names, pointers);
}

/* The number at that position in MDH_DEVICES, round and round; or -1 unless all of them name one of `count` devices.
   With no such variable, all are listed. */
MDH_APART long mdh_chosen_device(long count, long position)
{
  const char *text = mdh_getenv("MDH_DEVICES");
  long listed[MDH_MOST_DEVICES], length = 0;
  if (!text)
    return count ? position % count : -1;
  do {
    const char *digits = text;
    long number = 0;
    while (*text >= '0' && *text <= '9' && number < count)
      number = 10 * number + *text++ - '0';
    if (text == digits || number >= count || (*text && *text != ',') || length == MDH_MOST_DEVICES)
      return -1;
    listed[length++] = number;
  } while (*text++);
  return listed[position % length];
}

extern long mdh_parse_size(const char *, char **, int) __asm__("strtol");

/* MDH_DEVICE_MEMORY is in bytes, or ends in K, M or G. */
MDH_APART long mdh_allowed_memory(long capacity)
{
  char *text = mdh_getenv("MDH_DEVICE_MEMORY");
  long limit = text ? mdh_parse_size(text, &text, 10) : 0;
  int shift = limit <= 0 ? 0 : *text == 'K' ? 10 : *text == 'M' ? 20 : *text == 'G' ? 30 : 0;
  return limit > 0 && limit <= capacity >> shift ? limit << shift : capacity;
}
