enum { CHUNK = 8 << 20, CHUNKS = 32 };
static char *from, *to;

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

/* Prints the copy rate every half second, and returns the last. */
static double watch(const char *phase, double seconds)
{
    static size_t turn;
    double rate = 0;
    for (double end = now() + seconds; now() < end;) {
        double start = now(), bytes = 0;
        for (; now() - start < 0.5; bytes += CHUNK, turn = (turn + 1) % CHUNKS) {
            memcpy(to + turn * CHUNK, from + turn * CHUNK, CHUNK);
            __asm__ volatile("" : : "r"(to) : "memory"); /* or the compiler drops the copy */
        }
        rate = bytes / (now() - start) / 1e9;
        printf("%-8s %8.3f GB/s\n", phase, rate);
    }
    return rate;
}

int main(int argc, char **argv)
{
    if (!(from = malloc(CHUNK * CHUNKS)) || !(to = malloc(CHUNK * CHUNKS)))
        return 2;
    memset(from, 1, CHUNK * CHUNKS);
    memset(to, 2, CHUNK * CHUNKS);
    double before = watch("before", 1);
    handle devices[64], context;
    find_devices(argc, argv, devices);
    STEP(context = clCreateContext(NULL, 1, devices, NULL, NULL, &error));
    double slowdown = before / watch("context", SECONDS);
    STEP(error = clReleaseContext(context));
    watch("released", 1);
    printf("%s: slowdown %.1fx\n", slowdown >= 3 ? "FAILED" : "passed", slowdown);
    return slowdown >= 3;
}
