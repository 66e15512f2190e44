/* Built OpenCL programs, on disk. A key chooses one of a fixed number of files, which bounds the cache. */

extern void *mdh_fopen(const char *, const char *) __asm__("fopen");
extern unsigned long mdh_fread(void *, unsigned long, unsigned long, void *) __asm__("fread");
extern unsigned long mdh_fwrite(const void *, unsigned long, unsigned long, void *) __asm__("fwrite");
extern int mdh_fclose(void *) __asm__("fclose");
extern int mdh_rename(const char *, const char *) __asm__("rename");
extern int mdh_remove(const char *) __asm__("remove");
extern int mdh_mkdir(const char *, unsigned) __asm__("mkdir");

enum { MDH_BINARY_FILES = 1024, MDH_LARGEST_BINARY = 4 << 20 };

struct mdh_binary_heading {
  unsigned long key, size, checksum;
};

/* FNV-1a, continued from `hash`. */
MDH_APART unsigned long mdh_hash(unsigned long hash, const char *bytes, unsigned long size)
{
  while (size--)
    hash = (hash ^ (unsigned char)*bytes++) * 0x100000001b3;
  return hash;
}

MDH_INLINE unsigned long mdh_hash_text(unsigned long hash, const char *text)
{
  return mdh_hash(hash, text, __builtin_strlen(text) + 1);
}

MDH_INLINE const char *mdh_setting(const char *name)
{
  const char *value = mdh_secure_getenv(name);
  return value && *value ? value : 0;
}

/* Returns 0 if the cache is off. */
MDH_APART int mdh_binary_path(unsigned long key, char *path)
{
  const char *size = mdh_setting("MDHCC_CACHE_SIZE"), *root, *below;
  if (size && !size[__builtin_strspn(size, "0")])
    return 0;
  if ((root = mdh_setting("MDHCC_CACHE_DIR")))
    below = "";
  else if ((root = mdh_setting("XDG_CACHE_HOME")))
    below = "/mdhcc";
  else if ((root = mdh_setting("HOME")))
    below = "/.cache/mdhcc";
  else
    return 0;
  return __builtin_snprintf(path, MDH_LONGEST_PATH, "%s%s/kernels/%03lx", root, below, (key >> 32) % MDH_BINARY_FILES) <
         MDH_LONGEST_PATH;
}

/* The caller frees the result. It is null unless the file is whole, since drivers crash on damaged binaries. */
MDH_APART char *mdh_read_binary(const char *path, unsigned long key, unsigned long *size)
{
  struct mdh_binary_heading heading;
  void *file = mdh_fopen(path, "re");
  char *binary = 0;
  if (!file)
    return 0;
  if (mdh_fread(&heading, sizeof heading, 1, file) && heading.key == key && heading.size <= MDH_LARGEST_BINARY)
    binary = (char *)__builtin_malloc(*size = heading.size);
  if (binary && !(mdh_fread(binary, *size, 1, file) && mdh_hash(key, binary, *size) == heading.checksum))
    __builtin_free(binary), binary = 0;
  mdh_fclose(file);
  return binary;
}

MDH_APART void mdh_write_binary(const char *path, unsigned long key, const char *binary, unsigned long size)
{
  struct mdh_binary_heading heading;
  char draft[MDH_LONGEST_PATH + 16], *slash = draft;
  void *file;
  int written;
  __builtin_snprintf(draft, sizeof draft, "%s.%d", path, mdh_getpid());
  while ((slash = __builtin_strchr(slash + 1, '/'))) {
    *slash = 0;
    mdh_mkdir(draft, 0700);
    *slash = '/';
  }
  if (!(file = mdh_fopen(draft, "wxe")))
    return;
  heading.key = key, heading.size = size, heading.checksum = mdh_hash(key, binary, size);
  written = mdh_fwrite(&heading, sizeof heading, 1, file) && mdh_fwrite(binary, size, 1, file);
  if (mdh_fclose(file) || !written || mdh_rename(draft, path))
    mdh_remove(draft);
}
