/* Libraries that are loaded at run time, so that programs need not link them. */

/* Each lists its entry points once, as X(result, name, parameters), for a struct of pointers and their names. */
#define MDH_ENTRY_POINTER(result, name, parameters) result(*name) parameters;
#define MDH_ENTRY_NAME(result, name, parameters) #name "\0"

static void *mdh_open_library(const char *, int) __attribute__((__weakref__("dlopen")));
static void *mdh_find_symbol(void *, const char *) __attribute__((__weakref__("dlsym")));
static int mdh_library_info(void *, int, void *) __attribute__((__weakref__("dlinfo")));
extern unsigned long mdh_auxiliary_value(unsigned long) __asm__("getauxval");

enum { MDH_BIND_LAZILY = 1, MDH_BIND_GLOBALLY = 0x100, MDH_KEEP_LOADED = 0x1000, MDH_LOADER_ADDRESS = 7 };
enum { MDH_LIBRARY_RECORD = 2, MDH_LIBRARY_FOLDER = 6, MDH_LONGEST_PATH = 4096 };

MDH_APART int mdh_find_entries(void *library, const char *names, void *pointers)
{
  mdh_pointer_at *pointer = (mdh_pointer_at *)pointers;
  for (; *names; names += __builtin_strlen(names) + 1)
    if (!(*pointer++ = (char *)mdh_find_symbol(library, names)))
      return 0;
  return 1;
}
