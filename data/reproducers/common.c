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

/* Loads only the driver in question, and finds the devices whose name holds DEVICE. */
static unsigned find_devices(int argc, char **argv, handle *found)
{
    char driver[4096];
    int in_home = DRIVER[0] == '~' && getenv("HOME");
    snprintf(driver, sizeof driver, "%s%s", in_home ? getenv("HOME") : "", &DRIVER[in_home]);
    if (argc > 1 || driver[0]) {
        setenv("OCL_ICD_VENDORS", argc > 1 ? argv[1] : driver, 1);
        unsetenv("OCL_ICD_FILENAMES");
    }
    handle platforms[16], devices[64];
    unsigned platform_count = 0, total = 0;
    STEP(error = clGetPlatformIDs(16, platforms, &platform_count));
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
    if (!total) {
        puts("FAILED: no device");
        exit(1);
    }
    return total;
}
