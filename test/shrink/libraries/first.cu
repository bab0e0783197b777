// One function for each way to name a kernel or a variable to the runtime.
#define UNIT 1
#include <cerrno>

#include "common.cuh"

__constant__ int factor = 3;
__device__ int counter = 11;

#ifdef __CUDACC_RDC__
extern __device__ int add_in_second_unit(int a, int b);
#else
static __device__ int add_in_second_unit(int a, int b) { return a + b; }
#endif

__global__ void scale(int* out, int value) { *out = add_in_second_unit(value * factor, 1); }

namespace {

struct Arguments {
  int* out;
  int value;
  void* pointers[2] = {&out, &value};
};

void* scale_address() { return reinterpret_cast<void*>(scale); }

int run_graph(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph, 0));
  CHECK(cudaGraphLaunch(executable, nullptr));
  return -cudaDeviceSynchronize();
}

}  // namespace

EXPORT int set_device(int device) { return cudaSetDevice(device); }

EXPORT int chevrons() {
  return result_of([](int* out) { return scale<<<1, 1>>>(out, 2), 0; });
}

EXPORT int first_template() {
  return result_of([](int* out) { return in_both_units<100><<<1, 1>>>(out), 0; });
}

EXPORT int launch() {
  return result_of([](int* out) {
    return -cudaLaunchKernel(scale_address(), 1, 1, Arguments{out, 3}.pointers, 0, nullptr);
  });
}

EXPORT int cooperative() {
  return result_of([](int* out) {
    return -cudaLaunchCooperativeKernel(scale_address(), 1, 1, Arguments{out, 4}.pointers);
  });
}

EXPORT int extended() {
  const cudaLaunchConfig_t config{1, 1};
  return result_of([&](int* out) { return -cudaLaunchKernelEx(&config, scale, out, 5); });
}

EXPORT int attributes() {
  cudaFuncAttributes found{};
  CHECK(cudaFuncGetAttributes(&found, scale));
  return found.maxThreadsPerBlock;
}

EXPORT int occupancy() {
  int blocks = 0;
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, scale, 32, 0));
  return blocks > 0 ? 1 : 0;
}

EXPORT int write_constant() {
  const int value = 10;
  CHECK(cudaMemcpyToSymbol(factor, &value, sizeof value));
  return chevrons();
}

EXPORT int read_variable() {
  int value = 0;
  CHECK(cudaMemcpyFromSymbol(&value, counter, sizeof value));
  return value;
}

EXPORT int capture() {
  return result_of([](int* out) {
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    scale<<<1, 1, 0, stream>>>(out, 6);
    CHECK(cudaStreamEndCapture(stream, &graph));
    return run_graph(graph);
  });
}

EXPORT int kernel_node() {
  return result_of([](int* out) {
    Arguments arguments{out, 7};
    const cudaKernelNodeParams parameters{scale_address(), 1, 1, 0, arguments.pointers};
    cudaGraph_t graph = nullptr;
    cudaGraphNode_t node = nullptr;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
    return run_graph(graph);
  });
}

EXPORT int generic_node() {
  return result_of([](int* out) {
    Arguments arguments{out, 8};
    cudaGraphNodeParams parameters = {cudaGraphNodeTypeKernel};
    parameters.kernel = {scale_address(), 1, 1, 0, arguments.pointers};
    cudaGraph_t graph = nullptr;
    cudaGraphNode_t node = nullptr;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters));
    return run_graph(graph);
  });
}

EXPORT int symbol_node() {
  return result_of([](int* out) {
    cudaGraph_t graph = nullptr;
    cudaGraphNode_t node = nullptr;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddMemcpyNodeFromSymbol(&node, graph, nullptr, 0, out, counter, sizeof *out, 0,
                                           cudaMemcpyDeviceToDevice));
    return run_graph(graph);
  });
}

/// Returns 1 if an earlier error is still pending after a first use.
EXPORT int keeps_last_error() {
  const cudaError_t earlier = cudaSetDevice(-1);
  return attributes() > 0 && earlier != cudaSuccess && cudaGetLastError() == earlier ? 1 : 0;
}

EXPORT int keeps_errno() {
  errno = EDOM;
  attributes();
  return errno == EDOM ? 1 : 0;
}
