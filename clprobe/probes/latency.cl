/* As little work as can still prove that each launch happened. */
__kernel void mark(__global uint *marks, uint turn, uint salt)
{
    marks[turn] = turn + salt;
}
