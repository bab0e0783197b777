#include "build_tools/compile/cxx_layer.h"

#include <algorithm>

#include "support/text.h"

namespace devbin {
namespace {

struct ForwardingHeader {
  std::string_view directory;
  std::string_view names;
  std::string_view included;  ///< Empty if the header that precedes every source has it all.
};

constexpr std::string_view kCudaRuntimeHeaders =
    "builtin_types.h cuda.h cuda_runtime.h cuda_runtime_api.h device_atomic_functions.h "
    "device_functions.h device_launch_parameters.h host_defines.h math_functions.h "
    "vector_functions.h vector_types.h";

constexpr ForwardingHeader kForwardingHeaders[] = {
    {"cuda", kCudaRuntimeHeaders},
    {"cuda", "cuda_fp16.h", "devbin/kernel/cuda/fp16.h"},
    {"cuda", "cuda_bf16.h", "devbin/kernel/cuda/bf16.h"},
    {"cuda", "cuComplex.h", "devbin/kernel/cuda/complex.h"},
    {"cuda", "math_constants.h", "devbin/kernel/cuda/constants.h"},
    {"cuda", "cooperative_groups.h cooperative_groups/reduce.h cooperative_groups/scan.h",
     "devbin/kernel/cuda/groups.h"},
    {"hip",
     "hip/hip_runtime.h hip/hip_runtime_api.h hip/hip_vector_types.h hip/device_functions.h "
     "hip/math_functions.h"},
    {"hip", "hip/hip_fp16.h", "cuda_fp16.h"},
    {"hip", "hip/hip_bf16.h", "cuda_bf16.h"},
    {"hip", "hip/hip_complex.h", "cuComplex.h"},
    {"hip", "hip/hip_cooperative_groups.h", "cooperative_groups.h"},
    {"cuda_on_hip", kCudaRuntimeHeaders},
    {"cuda_on_hip", "cuda_fp16.h", "hip/hip_fp16.h"},
    {"cuda_on_hip", "cuda_bf16.h", "hip/hip_bf16.h"},
    {"cuda_on_hip", "cuComplex.h", "hip/hip_complex.h"},
    {"cuda_on_hip", "cooperative_groups.h", "hip/hip_cooperative_groups.h"},
};

struct UncoveredConstruct {
  std::string_view name;
  std::string_view marks;  ///< Any of these, between '|', in a compiler's first error.
  /// Or in the paths before it, since the vendor's headers may be in the default search path.
  std::string_view paths;
};

constexpr UncoveredConstruct kUncoveredConstructs[] = {
    {"tensor cores", "mma.h|wmma|nvcuda|mma.sync|_mfma", "/mma.h"},
    {"textures and surfaces",
     "tex1D|tex2D|tex3D|texture<|texture_|TextureObject|surf1D|surf2D|surf3D|SurfaceObject"},
    {"inline PTX or assembly",
     "asm(|asm (|asm volatile|__asm|inline asm|in asm|no such instruction|unknown mnemonic|"
     "invalid instruction|Assembler messages"},
    {"AMD's builtins", "__builtin_amdgcn"},
    {"host code",
     "<<<|cudaMalloc|cudaFree|cudaMem|cudaError|cudaStream|cudaEvent|cudaDevice|cudaGet|"
     "cudaSuccess|"
     "cudaLaunch|cudaFunc|hipMalloc|hipFree|hipMem|hipError|hipStream|hipEvent|hipDevice|hipGet|"
     "hipSuccess|hipLaunch"},
    {"grid synchronization and clusters", "grid_group|grid.sync|this_grid|cluster"},
    {"the vendors' libraries", "cub/|thrust/|cuda/|cutlass/|curand|cublas|rocprim|hipcub",
     "/cub/|/thrust/|/cuda/std/|/cccl/|/curand_"},
};

bool contains_any(std::string_view text, std::string_view marks) {
  return std::ranges::any_of(split(marks, "|"),
                             [&](auto mark) { return text.find(mark) != text.npos; });
}

}  // namespace

std::map<std::string, std::string> forwarding_headers() {
  std::map<std::string, std::string> headers;
  for (const ForwardingHeader& row : kForwardingHeaders) {
    for (const std::string_view name : split(row.names, " ")) {
      headers[concat("forwarding/", row.directory, '/', name)] =
          row.included.empty() ? "" : concat("#include <", row.included, ">\n");
    }
  }
  return headers;
}

CommandLine cxx_layer_flags(const CompileContext& context, SourceKind kind, CudaProvider provider) {
  const auto search = [&](const char* name) {
    return "-I" + (context.kernel_headers() / "forwarding" / name).string();
  };
  CommandLine flags;
  if (kind == SourceKind::kCxx) flags = {"-DDEVBIN_CXX_SOURCE_"};
  if (kind == SourceKind::kHip) flags = {"-DDEVBIN_HIP_SOURCE_", search("hip")};
  if (provider == CudaProvider::kDevbin) {
    append(flags, {search("cuda"), "-include", "devbin/kernel/cuda.h"});
  } else if (provider == CudaProvider::kHipHeaders) {
    append(flags, {search("cuda_on_hip"), "-include", "hip/hip_runtime.h"});
  }
  return flags;
}

CommandLine cxx_language_flags(bool is_clang) {
  CommandLine flags = {"-std=gnu++17", "-fno-strict-aliasing", "-Wno-narrowing"};
  // A lane may pass an uninitialized value to a shuffle, and a function may return none if its
  // caller needs none. clang would delete the code that leads there, and GCC's code would crash.
  append(flags, is_clang
                    ? CommandLine{"-Xclang", "-no-enable-noundef-analysis", "-fno-strict-return"}
                    : CommandLine{"-Werror=return-type"});
  return flags;
}

std::string uncovered_construct_hint(std::string_view output) {
  const size_t start = std::min({output.find("error"), output.find("Error"), output.size()});
  // The compiler quotes the line of source after its message.
  const size_t end = output.find('\n', std::min(output.find('\n', start), output.size()) + 1);
  for (const UncoveredConstruct& construct : kUncoveredConstructs) {
    if (!contains_any(output.substr(start, end - start), construct.marks) &&
        !contains_any(output.substr(0, start), construct.paths))
      continue;
    return concat("devbin does not cover ", construct.name,
                  " for this target; put that code behind a DEVBIN_VENDOR_ macro, or in a source "
                  "for some targets only (FOR in CMake, or --for SELECTORS --source FILE)");
  }
  return "";
}

}  // namespace devbin
