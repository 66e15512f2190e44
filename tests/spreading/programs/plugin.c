/* Both a program, and with -DPLUGIN the library that it opens. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#ifdef PLUGIN
enum { FACTOR = 2 };
#else
enum { FACTOR = 1 };
#endif

void show(void)
{
    long sum = 0;
#pragma mdh ( +:sum )
    for (int i = 0; i < 1000; ++i)
        sum += FACTOR * i;
    printf("%ld\n", sum);
}

int main(void)
{
    void *plugin = chdir("elsewhere") ? 0 : dlopen("./plugin.so", RTLD_NOW);
    if (!plugin || chdir(".."))
        return 1;
    show();
    ((void (*)(void))dlsym(plugin, "show"))();
}
