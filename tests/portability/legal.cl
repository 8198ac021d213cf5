/* Legal in every version from 1.2 on, and full of things that look suspicious. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT ON
#if __OPENCL_VERSION__ < CL_VERSION_1_2 || __OPENCL_C_VERSION__ < 120 || !defined(__IMAGE_SUPPORT__)
#error "a predefined macro is missing"
#endif

typedef unsigned int uint;
typedef ulong my_size_t;
typedef struct { float4 at; uchar16 tag; union { int i; float f; }; double2 grid[2][3]; } Plain;
typedef struct { __global float *data; size_t count; } View;
typedef struct { size_t count; bool done; } Progress;
struct Opaque;
enum Mode { FAST, EXACT };

__constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
__constant float limits[] = {FLT_MAX, M_PI_F, INFINITY, NAN, FLT_EPSILON, (float)DBL_MIN, INT_MIN};
__constant char bits[CHAR_BIT == 8 && UINT_MAX == 4294967295 && SHRT_MIN == -32768 ? 1 : -1] = {0};

/* __kernel void commented(size_t n) {} */
#if 0
__kernel void disabled(size_t n) {}
#endif

float kernel_helper(View view, View *views, float **rows, size_t i, bool flag)
{
    return flag ? view.data[i] : views->data[i] + **rows;
}

__kernel __attribute__((reqd_work_group_size(8, 8, 1))) __attribute__((vec_type_hint(float4)))
void images(__read_only image2d_t in, write_only image2d_t out, sampler_t sampler, image3d_t cube)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, nearest, at).zyxw + read_imagef(in, sampler, at));
}

void kernel structs(Plain one, global const Plain *restrict many, constant Plain *table,
                    enum Mode mode, my_size_t count, global struct Opaque *opaque) {}

kernel void pointers(global size_t *sizes, global bool *flags, global Progress *progress,
                     global half *halves, local void *scratch, global float rows[][4],
                     volatile global int *counter, local float *tile)
{
    View view = {rows[0], sizes[0]};
    event_t copied = async_work_group_copy(tile, view.data, 4, 0);
    wait_group_events(1, &copied);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    vstore_half(as_float(atomic_inc(counter)) + vload4(0, view.data).x, 0, halves);
    printf("%d\n", convert_int_sat_rte(sqrt(vload_half(1, halves))));
}

#if __OPENCL_C_VERSION__ >= 200 && defined(__opencl_c_pipes)
kernel void modern(read_only pipe int queue, global atomic_int *total)
{
    int value;
    read_pipe(queue, &value);
    atomic_fetch_add_explicit(total, work_group_reduce_add(value), memory_order_relaxed,
                              memory_scope_device);
}
#endif

kernel void nothing(void) {}
