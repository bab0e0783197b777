extern "C" __global__ void tuned(int* out) { *out = TILE; }
