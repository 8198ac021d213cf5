/* struct-of-buffers.cl made portable: each buffer is a parameter of its own, and the struct
 * that the helper wants is filled inside the kernel. */

typedef struct {
    __global float *now;
    __global float *next;
} Field;

float curvature(const Field *field, int cell, int width)
{
    __global const float *t = field->now;
    return t[cell - 1] + t[cell + 1] + t[cell - width] + t[cell + width] - 4.0f * t[cell];
}

__kernel void diffuse(__global float *now, __global float *next,
                      __global const float *conductivity, int width, int height, float step)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1)
        return;
    int cell = y * width + x;
    Field field = {now, next};
    next[cell] = now[cell] + step * conductivity[cell] * curvature(&field, cell, width);
}

__kernel void fill(__global float *cells, float value)
{
    cells[get_global_id(0)] = value;
}
