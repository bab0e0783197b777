// A variable that needs the loader's help.
__attribute__((device, managed)) int counts[3] = {7, 8, 9};

extern "C" __attribute__((global)) void read_count(int* out) { *out = counts[1]; }
