extern "C" __attribute__((global)) void answer(int* out) { *out = 42; }
