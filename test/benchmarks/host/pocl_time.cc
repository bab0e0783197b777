// pocl_time SOURCE KERNEL...: times the same launches on PoCL, in the program's own memory.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <fstream>
#include <iterator>
#include <string>

#include "workloads.h"

namespace {

void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "OpenCL error %d\n", status);
  std::exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  std::ifstream file(argv[1]);
  const std::string source(std::istreambuf_iterator<char>(file), {});
  const char* text = source.c_str();
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
  check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  for (const Workload& work : named_workloads(argc, argv)) {
    Arrays arrays(work.elements);
    cl_kernel kernel = clCreateKernel(program, work.kernel, nullptr);
    cl_uint index = 0;
    for (std::vector<float>* array : {&arrays.x, &arrays.y, &arrays.out}) {
      cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, array->size() * sizeof(float),
                                     array->data(), nullptr);
      check(clSetKernelArg(kernel, index++, sizeof(cl_mem), static_cast<const void*>(&buffer)));
    }
    check(clSetKernelArg(kernel, index, sizeof work.n, &work.n));
    const size_t local[] = {work.block[0], work.block[1]};
    const size_t global[] = {work.grid[0] * local[0], work.grid[1] * local[1]};
    compare_with_loop(work, arrays, [&] {
      check(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, global, local, 0, nullptr, nullptr));
      check(clFinish(queue));
    });
  }
}
