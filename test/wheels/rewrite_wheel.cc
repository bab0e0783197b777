// rewrite_wheel INPUT DIRECTORY GLIBC [FAMILY...]
//
// Replaces each library whose name has no "keep" with a line of text, and prints the wheels.
#include "build_tools/shrink/wheel.h"
#include "support/report.h"

using namespace devbin;

int main(int count, char** arguments) try {
  const auto rewrite = [&](const WheelMember& member) -> std::optional<RewrittenFile> {
    if (member.name.find("keep") != std::string::npos) return std::nullopt;
    const auto write = [&](const std::string& name, const std::string& text) {
      write_file(member.scratch / name, text);
      return member.scratch / name;
    };
    const std::string name = member.file.filename();
    RewrittenFile result{
        .file = write(name, concat(fs::file_size(member.file), ' ', member.package_of("sm_9x"))),
        .companions = {write("libshim.so", "shim")},
        .glibc = parse_version(arguments[3]).value_or(Version{})};
    for (int i = 4; i < count; ++i) {
      result.side_files[arguments[i]] = write(concat(name, '.', arguments[i]), arguments[i]);
    }
    return result;
  };
  for (const fs::path& wheel : rewrite_wheel(arguments[1], arguments[2], rewrite)) {
    print_line(wheel.string());
  }
} catch (const Failure& failure) {
  report_error(failure.what());
  return 1;
}
