/* Calls the kernel in the file KERNEL with the list ARGUMENTS. Each file named on the command line holds the bytes of
   one argument, and is rewritten with what the call leaves there. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include KERNEL

/* Memory that ends at a forbidden page, so that a vector or a tile that overruns it faults. */
static void *fenced(size_t bytes)
{
    size_t page = sysconf(_SC_PAGESIZE), usable = (bytes + page - 1) / page * page;
    char *start = mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED || mprotect(start + usable, page, PROT_NONE) ? NULL : start + usable - bytes;
}

int main(int count, char **files)
{
    void *argument[count];
    size_t bytes[count];
    for (int i = 1; i < count; i++) {
        struct stat status;
        FILE *file = fopen(files[i], "rb");
        if (!file || stat(files[i], &status) || !(argument[i] = fenced(bytes[i] = status.st_size)))
            return 1;
        if (fread(argument[i], 1, bytes[i], file) != bytes[i] || fclose(file))
            return 1;
    }
    kernel(ARGUMENTS);
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(files[i], "wb");
        if (!file || fwrite(argument[i], 1, bytes[i], file) != bytes[i] || fclose(file))
            return 1;
    }
    return 0;
}
