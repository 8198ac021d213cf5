/* Streaming kernels. The host includes this file once for each WIDTH that it wants to try.
 *
 * A work-group covers one contiguous run, its items interleaved. With a large group and few
 * turns that is a GPU's coalesced access; with a group of one it is a CPU's long stream.
 */
#ifndef WIDTH
#define WIDTH 4
#endif
#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define VECTOR JOIN(uint, WIDTH)
#define FIRST(turns) (get_group_id(0) * get_local_size(0) * (turns) + get_local_id(0))
#define LANES_4 (uint4)(0, 1, 2, 3)
#define LANES_8 (uint8)(LANES_4, LANES_4 + 4u)
#define LANES_16 (uint16)(LANES_8, LANES_8 + 8u)
#define SUM_4(v) (v.x + v.y + v.z + v.w)
#define SUM_8(v) SUM_4((v.lo + v.hi))
#define SUM_16(v) SUM_8((v.lo + v.hi))

/* A quadratic: no memory compressor predicts it, yet the host can sum any run in closed form. */
__kernel void JOIN(write_, WIDTH)(__global VECTOR *data, uint turns, uint seed)
{
    size_t i = FIRST(turns);
    for (uint turn = 0; turn < turns; turn++, i += get_local_size(0)) {
        VECTOR index = (uint)i * WIDTH + JOIN(LANES_, WIDTH);
        data[i] = index * (index * 0x9E3779B1u + 0x7FEB352Du) + seed;
    }
}

__kernel void JOIN(copy_, WIDTH)(__global const VECTOR *restrict from,
                                 __global VECTOR *restrict to, uint turns)
{
    size_t i = FIRST(turns);
    for (uint turn = 0; turn < turns; turn++, i += get_local_size(0))
        to[i] = from[i];
}

/* Loads four vectors a turn, from one stream or from the buffer's four quarters, and writes only
 * one sum for each group. */
__kernel void JOIN(read_, WIDTH)(__global const VECTOR *restrict data,
                                 __global uint *restrict sums, uint turns, uint streams, uint salt)
{
    __local uint total;
    uint per_stream = streams == 1 ? 4 : 1;
    size_t i = FIRST(turns * per_stream);
    size_t gap = streams == 1 ? get_local_size(0) : get_global_size(0) * turns;
    VECTOR sum = 0;
    for (uint turn = 0; turn < turns; turn++, i += get_local_size(0) * per_stream)
        sum += data[i] + data[i + gap] + data[i + 2 * gap] + data[i + 3 * gap];
    if (get_local_id(0) == 0)
        total = salt;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&total, JOIN(SUM_, WIDTH)(sum));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        sums[get_group_id(0)] = total;
}
