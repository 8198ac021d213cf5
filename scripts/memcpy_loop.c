/* Prints the GB/s of whole-buffer memcpy calls: memcpy_loop BYTES SECONDS */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    size_t size = strtoull(argv[1], NULL, 10);
    char *from = memset(malloc(size), 1, size), *to = memset(malloc(size), 2, size);
    double start = now(), bytes = 0;
    for (; now() - start < atof(argv[2]); bytes += size) {
        memcpy(to, from, size);
        __asm__ volatile("" : : "r"(to) : "memory"); /* or the compiler drops the copy */
    }
    printf("%f\n", bytes / (now() - start) / 1e9);
}
