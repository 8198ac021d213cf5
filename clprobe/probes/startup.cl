/* The salt differs on every run, so no stale or cached answer can pass. The input, in the
   top byte of each word, is kept, so a tool that replays launches gets the same answer. */
__kernel void scramble(__global uint *data, uint salt)
{
    uint i = get_global_id(0);
    uint input = data[i] >> 24;
    data[i] = (input << 24) | ((input * 3u + i + salt) & 0xFFFFFFu);
}
