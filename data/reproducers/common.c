#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef void *handle;
int clGetPlatformIDs(unsigned, handle *, unsigned *);
int clGetDeviceIDs(handle, uint64_t, unsigned, handle *, unsigned *);
int clGetDeviceInfo(handle, unsigned, size_t, void *, size_t *);
handle clCreateContext(void *, unsigned, handle *, void *, void *, int *);
int clReleaseContext(handle);

/* Names the call before making it, so that the last line shows where a crash or a hang is. */
static int error;
#define STEP(call) do { puts(#call); fflush(stdout); call; \
    if (error) { printf("FAILED with error %d\n", error); exit(1); } } while (0)

/* Registers these libraries alone, in a folder: not every loader takes a file's name. */
static void register_only(const char **libraries, char *folder)
{
    if (!mkdtemp(folder)) {
        perror(folder);
        exit(2);
    }
    for (unsigned i = 0; libraries[i]; i++) {
        char path[64];
        snprintf(path, sizeof path, "%s/%u.icd", folder, i);
        FILE *icd = fopen(path, "w");
        if (!icd) {
            perror(path);
            exit(2);
        }
        int in_home = libraries[i][0] == '~' && getenv("HOME");
        fprintf(icd, "%s%s\n", in_home ? getenv("HOME") : "", libraries[i] + in_home);
        fclose(icd);
    }
    char vendors[64];
    snprintf(vendors, sizeof vendors, "%s/", folder);
    setenv("OCL_ICD_VENDORS", vendors, 1);
    unsetenv("OCL_ICD_FILENAMES");
}

static void unregister(const char **libraries, const char *folder)
{
    for (unsigned i = 0; libraries[i]; i++) {
        char path[64];
        snprintf(path, sizeof path, "%s/%u.icd", folder, i);
        remove(path);
    }
    if (libraries[0])
        remove(folder);
}

/* Loads only the drivers in question, and finds the devices whose name holds DEVICE. */
static unsigned find_devices(int argc, char **argv, handle *found)
{
    const char *recorded[] = {DRIVERS}, *given[] = {argv[1], NULL};
    const char **libraries = argc > 1 ? given : recorded;
    char folder[] = "/tmp/reproduce-XXXXXX";
    if (libraries[0])
        register_only(libraries, folder);
    handle platforms[16], devices[64];
    unsigned platform_count = 0, total = 0;
    STEP(error = clGetPlatformIDs(16, platforms, &platform_count); unregister(libraries, folder));
    for (unsigned p = 0; p < platform_count && p < 16; p++) {
        unsigned count = 0; /* -1 is an empty platform */
        STEP(error = clGetDeviceIDs(platforms[p], 0xFFFFFFFF, 64, devices, &count); error *= error != -1);
        for (unsigned d = 0; d < count && d < 64 && total < 64; d++) {
            char name[1024] = "";
            clGetDeviceInfo(devices[d], 0x102B /* CL_DEVICE_NAME */, sizeof name, name, NULL);
            printf("device: %s\n", name);
            if (argc > 1 || strstr(name, DEVICE))
                found[total++] = devices[d];
        }
    }
    unsigned least = argc > 1 ? 1 : LEAST_DEVICES;
    if (total < least) {
        printf("FAILED: %u of %u devices found\n", total, least);
        exit(1);
    }
    return total;
}
