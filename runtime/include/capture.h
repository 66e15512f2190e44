/* MDH_CAPTURE=DIR saves a region's inputs for the tuner, once for each of the first few sizes that a process meets.
   A file holds the region's slots, and then the bytes of each array. */

enum { MDH_MOST_CAPTURES = 8, MDH_PAGE = 4096, MDH_HERE = -100 };
enum { MDH_INTERRUPTED = 4, MDH_BAD_ADDRESS = 14, MDH_TOO_LARGE = 27 };
#define MDH_LARGEST_CAPTURE (4L << 30)

typedef long mdh_slot[32 / sizeof(long)];

struct mdh_saved {
  unsigned long sizes[MDH_MOST_CAPTURES]; /* a hash of each */
};

/* A program may have a `close` or a `rename` of its own, but hardly one of these. */
extern int mdh_mkdirat(int, const char *, unsigned) __asm__("mkdirat");
extern int mdh_mkstemp(char *) __asm__("mkstemp");
extern long mdh_pwrite(int, const void *, unsigned long, long) __asm__("pwrite");
extern int mdh_ftruncate(int, long) __asm__("ftruncate");
extern void *mdh_fdopen(int, const char *) __asm__("fdopen");
extern int mdh_fclose(void *) __asm__("fclose");
extern int mdh_renameat(int, const char *, int, const char *) __asm__("renameat");
extern int mdh_unlinkat(int, const char *, int) __asm__("unlinkat");

MDH_RARE int mdh_is_first_of_its_sizes(struct mdh_saved *saved, unsigned long hash)
{
  int n;
  for (n = 0; n < MDH_MOST_CAPTURES; ++n) {
    unsigned long found = 0;
    if (__atomic_compare_exchange_n(&saved->sizes[n], &found, hash, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return 1;
    if (found == hash)
      break;
  }
  return 0;
}

/* An array's bounds may be loose. The pages that do not exist become zeros. */
MDH_RARE int mdh_save_bytes(int file, const char *from, long count, long position)
{
  long done = 0;
  while (done < count) {
    long written = mdh_pwrite(file, from + done, count - done, position + done);
    if (written < 0 && *mdh_errno() == MDH_BAD_ADDRESS) {
      long in_page = MDH_PAGE - (unsigned long)(from + done) % MDH_PAGE;
      written = in_page < count - done ? in_page : count - done;
      if (mdh_pwrite(file, from + done, written, position + done) < 0 && *mdh_errno() != MDH_BAD_ADDRESS)
        return 0;
    } else if (written < 0 && *mdh_errno() != MDH_INTERRUPTED)
      return 0;
    done += written > 0 ? written : 0;
  }
  return 1;
}

MDH_RARE int mdh_save_inputs(int file, mdh_slot *slots, int slot_count, mdh_slot *spans, int span_count)
{
  long position = slot_count * sizeof(mdh_slot);
  int is_whole = mdh_save_bytes(file, (const char *)slots, position, 0);
  for (; is_whole && span_count--; spans += 3) {
    long first = spans[1][0], count = spans[2][0] > first ? spans[2][0] - first : 0;
    *mdh_errno() = MDH_TOO_LARGE;
    is_whole = count <= MDH_LARGEST_CAPTURE - position
               && mdh_save_bytes(file, (const char *)((unsigned long)spans[0][0] + first), count, position);
    position += count;
  }
  return is_whole && !mdh_ftruncate(file, position);
}

MDH_RARE void mdh_capture(struct mdh_saved *saved, const char *stem, mdh_slot *slots, int slot_count, int size_count,
                          int span_count)
{
  const char *folder = mdh_secure_getenv("MDH_CAPTURE");
  char draft[4200], path[4200];
  unsigned long hash = 1;
  void *stream;
  int error = *mdh_errno(), n, file, is_saved;
  for (n = 0; n < size_count; ++n)
    hash = (hash ^ (unsigned long)slots[n][0]) * 1099511628211u;
  if (!folder || !mdh_is_first_of_its_sizes(saved, hash | 1UL << 63))
    return;
  mdh_snprintf(path, sizeof path, "%s/%s-%016lx.capture", folder, stem, hash);
  mdh_snprintf(draft, sizeof draft, "%s/.new-XXXXXX", folder);
  mdh_mkdirat(MDH_HERE, folder, 0777);
  file = mdh_mkstemp(draft);
  is_saved = file >= 0 && mdh_save_inputs(file, slots, slot_count, slots + size_count, span_count);
  if (!is_saved || mdh_renameat(MDH_HERE, draft, MDH_HERE, path)) {
    mdh_dprintf(MDH_STDERR, "mdh: cannot save a region's inputs in %s: %m\n", folder);
    if (file >= 0)
      mdh_unlinkat(MDH_HERE, draft, 0);
  }
  if (file >= 0 && (stream = mdh_fdopen(file, "r")))
    mdh_fclose(stream);
  *mdh_errno() = error;
}
