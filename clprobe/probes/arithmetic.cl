/* Twelve independent chains of multiply-adds. The host includes this file once for each variant.
 *
 * `one` is 1, which the compiler cannot know, and every value stays a whole number below 2^24.
 * The result is therefore exact, fused or not, and a single skipped operation changes it.
 */
#ifndef NAME
#define NAME fp32_1
#define REAL float
#define WIDTH 1
#define UNROLL 4
#endif
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)

#if WIDTH == 1
#define REALS REAL
#define LOAD(from) from[0]
#define WHOLE(x) convert_uint(x)
#define STORE(x, to) to[0] = x
#else
#define REALS JOIN(REAL, WIDTH)
#define LOAD(from) JOIN(vload, WIDTH)(0, from)
#define WHOLE(x) JOIN(convert_uint, WIDTH)(x)
#define STORE(x, to) JOIN(vstore, WIDTH)(x, 0, to)
#endif

#define CHAINS(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11)
#define START(n) REALS x##n = first + (REAL)(n);
#define ADVANCE(n) x##n = x##n * one + stride;
#define COLLECT(n) + WHOLE(x##n)
#define TIMES_4 CHAINS(ADVANCE) CHAINS(ADVANCE) CHAINS(ADVANCE) CHAINS(ADVANCE)
#define TIMES_16 TIMES_4 TIMES_4 TIMES_4 TIMES_4
#define TIMES_64 TIMES_16 TIMES_16 TIMES_16 TIMES_16

__kernel void NAME(__global uint *out, __global const REAL *lanes, REAL unit, uint rounds, uint salt)
{
    uint id = get_global_id(0);
    REALS one = unit, stride = (REAL)(1 + (id & 3)), first = LOAD(lanes) + (REAL)(id & 255);
    CHAINS(START)
    for (uint round = 0; round < rounds; round++) {
        JOIN(TIMES_, UNROLL)
    }
    uint parts[WIDTH];
    STORE(salt CHAINS(COLLECT), parts);
    uint total = 0;
    for (int lane = 0; lane < WIDTH; lane++)
        total += parts[lane];
    out[id] = total;
}

#undef REALS
#undef LOAD
#undef WHOLE
#undef STORE
