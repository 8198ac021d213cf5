handle clCreateCommandQueue(handle, handle, uint64_t, int *);
handle clCreateBuffer(handle, uint64_t, size_t, void *, int *);
handle clCreateProgramWithSource(handle, unsigned, const char **, size_t *, int *);
int clBuildProgram(handle, unsigned, handle *, const char *, void *, void *);
int clGetProgramBuildInfo(handle, handle, unsigned, size_t, void *, size_t *);
handle clCreateKernel(handle, const char *, int *);
int clSetKernelArg(handle, unsigned, size_t, const void *);
int clEnqueueNDRangeKernel(handle, handle, unsigned, size_t *, size_t *, size_t *, unsigned, void *, void *);
int clEnqueueReadBuffer(handle, handle, unsigned, size_t, size_t, void *, unsigned, void *, void *);
int clReleaseKernel(handle), clReleaseProgram(handle), clReleaseMemObject(handle);
int clReleaseCommandQueue(handle);

static void show_log(handle program, handle device)
{
    static char log[1 << 16];
    if (error && !clGetProgramBuildInfo(program, device, 0x1183 /* the log */, sizeof log, log, NULL))
        puts(log);
}

int main(int argc, char **argv)
{
    const char *source = "__kernel void add(__global uint *x) { x[get_global_id(0)] += 41; }";
    setenv("POCL_KERNEL_CACHE", "0", 1); /* a cached binary would hide a broken compiler */
    handle devices[64], context, queue, buffer, program, kernel;
    unsigned count = find_devices(argc, argv, devices);
    for (unsigned d = 0; d < count; d++) {
        unsigned data[256] = {[255] = 1};
        size_t items = 256;
        STEP(context = clCreateContext(NULL, 1, &devices[d], NULL, NULL, &error));
        STEP(queue = clCreateCommandQueue(context, devices[d], 0, &error));
        STEP(buffer = clCreateBuffer(context, 1 | 32 /* read-write, copy */, sizeof data, data, &error));
        STEP(program = clCreateProgramWithSource(context, 1, &source, NULL, &error));
        STEP(error = clBuildProgram(program, 1, &devices[d], "", NULL, NULL); show_log(program, devices[d]));
        STEP(kernel = clCreateKernel(program, "add", &error));
        STEP(error = clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        STEP(error = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
        STEP(error = clEnqueueReadBuffer(queue, buffer, 1, 0, sizeof data, data, 0, NULL, NULL));
        if (data[255] != 42) {
            printf("FAILED: the answer is %u, not 42\n", data[255]);
            return 1;
        }
        STEP(error = clReleaseKernel(kernel));
        STEP(error = clReleaseProgram(program));
        STEP(error = clReleaseMemObject(buffer));
        STEP(error = clReleaseCommandQueue(queue));
        STEP(error = clReleaseContext(context));
    }
    puts("passed");
    return 0;
}
