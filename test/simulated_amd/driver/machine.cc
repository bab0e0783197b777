#include "test/simulated_amd/driver/machine.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace simulated_amd {

std::filesystem::path machine_directory() {
  const char* directory = std::getenv("SIMULATED_AMD");
  if (directory == nullptr) give_up("SIMULATED_AMD is not set");
  return directory;
}

uint32_t gpu_count() {
  const std::filesystem::directory_iterator nodes(machine_directory() / "topology/nodes");
  return static_cast<uint32_t>(std::distance(begin(nodes), end(nodes)) - 1);
}

std::string read_gpu_file(uint32_t gpu, const char* name) {
  std::ifstream file(machine_directory() / "topology/nodes" / std::to_string(gpu + 1) / name);
  std::string line;
  std::getline(file, line);
  return line;
}

void give_up(const std::string& reason) {
  std::fprintf(stderr, "simulated AMD driver: %s\n", reason.c_str());
  std::abort();
}

}  // namespace simulated_amd
