/* The salt differs on every run, so no stale or cached answer can pass. */
__kernel void scramble(__global uint *data, uint salt)
{
    uint i = get_global_id(0);
    data[i] = data[i] * 3u + i + salt;
}
