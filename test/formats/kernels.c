/* Kernels whose parameters and resources the tests know. Old clangs build them as OpenCL. */
#ifdef __OPENCL_C_VERSION__
#define KERNEL kernel
#define SHARED local
#else
#define KERNEL __attribute__((device_kernel))
#define SHARED static __attribute__((address_space(3), loader_uninitialized))
#endif

#ifdef __AMDGCN__
#define GLOBAL __attribute__((opencl_global))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define INDEX (__builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + THREAD)
#else
#define GLOBAL
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define INDEX (__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + THREAD)
#endif

struct mixed {
  char tag;
  double value;
  short more[3];
};

KERNEL void saxpy(float a, GLOBAL const float* x, GLOBAL float* y, unsigned n) {
  unsigned i = INDEX;
  if (i < n) y[i] = a * x[i] + y[i];
}

KERNEL void padded(char c, struct mixed m, short h, GLOBAL double* out) { *out = c + m.value + h; }

KERNEL void hungry(GLOBAL float* out, unsigned n) {
  SHARED volatile float tile[64];
  volatile float stack[20];
  stack[n] = 1;
  tile[THREAD] = stack[n + 1];
  *out = tile[n];
}

KERNEL void idle(void) {}
