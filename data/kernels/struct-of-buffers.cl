/* Heat spreading over a plate. All of the plate's state is in one struct, which the kernels
 * take through a __global pointer. Many compilers accept this, but the struct holds pointers,
 * so it is not portable OpenCL C 1.2. separate-buffers.cl is the same program, restructured. */

typedef struct {
    __global float *now;
    __global float *next;
} Field;

typedef struct {
    int width, height;
    Field temperature;
    __global const float *conductivity;
} Plate;

/* A helper function may take any pointer. */
float curvature(const Field *field, int cell, int width)
{
    __global const float *t = field->now;
    return t[cell - 1] + t[cell + 1] + t[cell - width] + t[cell + width] - 4.0f * t[cell];
}

__kernel void diffuse(__global Plate *plate, float step)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < 1 || y < 1 || x >= plate->width - 1 || y >= plate->height - 1)
        return;
    int cell = y * plate->width + x;
    Field field = plate->temperature;
    float flow = plate->conductivity[cell] * curvature(&field, cell, plate->width);
    field.next[cell] = field.now[cell] + step * flow;
}

__kernel void fill(__global float *cells, float value)
{
    cells[get_global_id(0)] = value;
}
