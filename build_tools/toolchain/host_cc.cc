#include "build_tools/toolchain/host_cc.h"

#include "build_tools/system/argument_file.h"

namespace devbin {

std::optional<HostCc> find_host_cc(Toolchains& toolchains) {
  std::vector<HostCc> candidates = {{split_words(environment_variable("CC")), "CC"},
                                    {{"cc"}, "PATH"},
                                    {{"gcc"}, "PATH"},
                                    {{"clang"}, "PATH"}};
  if (const auto named = toolchains.named_tool("cc")) candidates = {{{*named}, "--tool cc"}};
  for (HostCc& cc : candidates) {
    const auto program = cc.command.empty() ? std::nullopt : find_program(cc.command.front());
    if (!program) continue;
    cc.command.front() = *program;
    CommandLine question = cc.command;
    question.emplace_back("--version");
    const std::string answer = toolchains.ask(question);
    cc.version = answer.substr(0, answer.find('\n'));
    return cc;
  }
  return std::nullopt;
}

}  // namespace devbin
