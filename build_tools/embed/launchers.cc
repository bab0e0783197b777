#include "build_tools/embed/launchers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "build_tools/embed/blob.h"
#include "build_tools/embed/launcher_names.h"
#include "build_tools/embed/module_kernels.h"
#include "build_tools/formats/cxx_types.h"
#include "build_tools/formats/names.h"
#include "runtime/pack/cxx_name.h"
#include "support/error.h"
#include "support/process.h"
#include "support/report.h"

namespace devbin {
namespace {

constexpr std::string_view kLauncherHeader = R"(#ifndef DEVBIN_EMBEDDED_{0}_LAUNCHERS_H_
#define DEVBIN_EMBEDDED_{0}_LAUNCHERS_H_

/* If a parameter's type is not declared, name its header with LAUNCHER_INCLUDES in CMake, or with
 * `devbin embed --launcher-include`. */
#include <devbin/launcher.h>

#include "{0}.h"
{1}{2}
#ifdef __cplusplus
{3}
#else
{4}
#endif
#endif
)";

/// The arrays have a last element so that they are never empty.
constexpr std::string_view kLauncherState = R"(
DEVBIN_LAUNCHER_FUNCTION_ devbin_launcher* {0}_launcher_(void) {{
  static const size_t sizes[] = {{{5}0}};
  static const char* const types[] = {{{6}""}};
  static devbin_launcher launcher = {{{1}_pack, {2}, {3}, {4}, sizes, types, {{DEVBIN_LAUNCHER_NULL_}}}};
  return &launcher;
}}
)";

constexpr std::string_view kCxxLauncher = R"(
namespace {0} {{
{1}DEVBIN_LAUNCHER_FUNCTION_ ::devbin::Result<> {2}(
    ::devbin::Device device, const ::devbin::LaunchOptions& options{3}) {{
  return ::devbin::detail::launch_through(::{4}_launcher_(), device, options{5});
}}
}}
)";

/// The macros check the arguments, as C would convert a float to an integer in silence.
constexpr std::string_view kCLauncher = R"(
{6}DEVBIN_LAUNCHER_FUNCTION_ devbin_status {0}_launch_(
    devbin_device* device, const devbin_launch_config* config,
    const devbin_launch_attribute* attributes, size_t attribute_count{1}) {{
  const void* args[] = {{{2}NULL}};
  return devbin_launcher_launch({0}_launcher_(), device, config, attributes, attribute_count, args);
}}
#define {0}_ex(device, config, attributes, attribute_count{3}) \
  {0}_launch_(device, config, attributes, attribute_count{4})
#define {0}(device, config{3}) {0}_ex(device, config, NULL, 0{5})
)";

struct Launcher {
  const ModuleKernels* module = nullptr;
  const KernelInfo* kernel = nullptr;
  std::vector<std::string> scope;  ///< The library, and the module and variant where needed.
  std::string flat_name;           ///< Unique in its scope.
  bool is_overloaded = false;

  std::string c_name() const { return concat(join(scope, "_"), '_', flat_name); }
};

/// Ends with '_', so that it is no keyword, no macro and none of the launcher's own names.
std::string argument_name(const KernelInfo& kernel, size_t index) {
  const std::string& name = kernel.params[index].name;
  const bool is_usable =
      is_c_identifier(name) && std::ranges::count(kernel.params, name, &Param::name) == 1;
  return is_usable ? name + '_' : concat("arg", index + 1);
}

bool has_spelled_type(const Param& param) { return spell_for_cxx(param.type).has_value(); }

bool is_pointer_param(const Param& param) {
  return param.type.ends_with('*') || param.kind == "pointer";
}

/// Declares a struct that only pointers may refer to, at file scope.
std::string forward_declarations(const KernelInfo& kernel) {
  std::string text;
  for (const Param& param : kernel.params) {
    const std::vector<std::string> tokens = cxx_tokens(param.type);
    if (tokens.size() > 2 && (tokens[0] == "struct" || tokens[0] == "union") &&
        is_c_identifier(tokens[1]) && tokens[2] != "::" && tokens[2] != "<") {
      text += concat('\n', tokens[0], ' ', tokens[1], ';');
    }
  }
  return text;
}

std::string launcher_state(const Launcher& launcher) {
  const KernelInfo& kernel = *launcher.kernel;
  const auto& [module, variant, kernels] = *launcher.module;
  std::string sizes;
  std::string types;
  for (const Param& param : kernel.params) {
    sizes += concat(param.size, ", ");
    types += string_literal(param.type) + ", ";
  }
  const std::string name = kernel.cxx_name.empty() ? kernel.name : kernel_signature(kernel);
  return forward_declarations(kernel) +
         fmt::format(kLauncherState, launcher.c_name(), launcher.scope.front(),
                     string_literal(variant.empty() ? module : concat(module, '@', variant)),
                     string_literal(name), kernel.params.size(), sizes, types);
}

std::string cxx_argument_type(const Param& param) {
  if (const std::optional<std::string> type = spell_for_cxx(param.type)) {
    return concat("::devbin::Argument<", *type, ", ", param.size, '>');
  }
  if (is_pointer_param(param)) return "::devbin::Argument<void const volatile*, 8>";
  return concat("::devbin::UntypedArgument<", param.size, '>');
}

/// The flat name serves where C++ cannot spell the kernel's name, or cannot choose an overload.
std::string cxx_launcher(const Launcher& launcher) {
  const KernelInfo& kernel = *launcher.kernel;
  std::string parameters;
  std::string arguments;
  for (size_t i = 0; i < kernel.params.size(); ++i) {
    parameters +=
        concat(",\n    ", cxx_argument_type(kernel.params[i]), ' ', argument_name(kernel, i));
    arguments += ", " + argument_name(kernel, i);
  }
  const auto function = [&](const CxxFunctionName& name) {
    std::vector<std::string> scope = launcher.scope;
    append(scope, name.namespaces);
    return fmt::format(kCxxLauncher, join(scope, "::"), name.template_head, name.identifier,
                       parameters, launcher.c_name(), arguments);
  };
  std::optional<CxxFunctionName> name = split_function_name(kernel.shown_name());
  // Overloads that differ only in types that are not spelled would be one function.
  if (launcher.is_overloaded && !std::ranges::all_of(kernel.params, has_spelled_type)) name.reset();
  const bool needs_flat_name =
      !name || (launcher.is_overloaded && name->identifier != launcher.flat_name);
  return concat(name ? function(*name) : "",
                needs_flat_name ? function({.identifier = launcher.flat_name}) : "");
}

struct CArgument {
  std::string declaration;
  std::string address;
  std::string checked;  ///< The macro's argument, as the function gets it.
  std::string assertion;
};

CArgument c_argument(const Param& param, const std::string& name, bool is_mangled) {
  std::optional<std::string> type = spell_for_c(param.type, is_mangled);
  if (!type && !is_pointer_param(param)) {
    return {"const void* " + name, name, concat("DEVBIN_UNTYPED_(", name, ", ", param.size, ')')};
  }
  if (!type) type = "void const*";
  CArgument argument{concat(*type, ' ', name), '&' + name, name};
  if (const std::string_view pointee = std::string_view(*type).substr(0, type->size() - 1);
      type->ends_with('*')) {
    const bool is_const = pointee.ends_with(" const");
    if (pointee == "void" || pointee == "void const" || pointee.ends_with("volatile"))
      return argument;
    argument.checked = concat(is_const ? "DEVBIN_CONST_POINTER_(" : "DEVBIN_POINTER_(", name, ", ",
                              is_const ? pointee.substr(0, pointee.rfind(' ')) : pointee, ')');
  } else if (builtin_type_size(*type) != 0) {
    argument.checked =
        concat(is_floating_type(*type) ? "DEVBIN_FLOATING_(" : "DEVBIN_INTEGER_(", name, ')');
  } else {
    argument.checked = concat("DEVBIN_NOT_FLOATING_(", name, ')');  // It may be an enum.
    argument.assertion = concat("DEVBIN_SAME_SIZE_(", *type, ", ", param.size, ");\n");
  }
  return argument;
}

std::string c_launcher(const Launcher& launcher) {
  const KernelInfo& kernel = *launcher.kernel;
  std::string declarations;
  std::string addresses;
  std::string names;
  std::string checked;
  std::string assertions;
  for (size_t i = 0; i < kernel.params.size(); ++i) {
    const std::string name = argument_name(kernel, i);
    const CArgument argument = c_argument(kernel.params[i], name, !kernel.cxx_name.empty());
    declarations += ",\n    " + argument.declaration;
    addresses += argument.address + ", ";
    names += ", " + name;
    checked += ", " + argument.checked;
    assertions += argument.assertion;
  }
  return fmt::format(kCLauncher, launcher.c_name(), declarations, addresses, names, checked, names,
                     assertions);
}

/// A module that is the only one, or that is named like its library, adds nothing to the names.
std::vector<std::string> launcher_scope(const ModuleKernels& module, const std::string& library,
                                        bool is_only_module) {
  std::vector<std::string> scope = {library};
  const std::string name = flat_identifier(module.module);
  if (!is_only_module && name != library) scope.push_back(name);
  if (!module.variant.empty()) scope.push_back(flat_identifier(module.variant));
  return scope;
}

void add_launchers(const ModuleKernels& module, const std::vector<std::string>& scope,
                   std::vector<Launcher>& launchers, std::vector<std::string>& notes) {
  std::map<std::string, size_t> uses;
  for (const auto& [kernel, conflict] : module.kernels)
    ++uses[flat_identifier(kernel.shown_name())];
  std::vector<std::string> untyped;
  for (const auto& [kernel, conflict] : module.kernels) {
    if (!conflict.empty()) {
      notes.push_back(concat("module '", module.module, "': kernel '",
                             shorten_name(kernel.shown_name()), "' gets no launcher, because ",
                             conflict));
      continue;
    }
    Launcher& launcher = launchers.emplace_back(
        Launcher{&module, &kernel, scope, flat_identifier(kernel.shown_name())});
    launcher.is_overloaded = uses[launcher.flat_name] > 1;
    if (launcher.is_overloaded && !kernel.cxx_name.empty()) {
      std::string signature;
      for (const char c : kernel_signature(kernel)) signature += c == '*' ? " ptr" : concat(c);
      launcher.flat_name = flat_identifier(signature);
    }
    if (!std::ranges::all_of(kernel.params, has_spelled_type)) {
      untyped.push_back(kernel.shown_name());
    }
  }
  if (untyped.empty()) return;
  notes.push_back(concat("module '", module.module, "': some parameters of ",
                         summarize_names(untyped),
                         " have unknown types, or types that host code cannot name; launchers "
                         "check only their sizes"));
}

std::string launcher_includes(const EmbedOptions& options) {
  std::string text;
  for (std::string header : options.launcher_includes) {
    // A generated header of the same name would be found first.
    if (header == options.name + ".h" || fs::exists(options.directory / header)) {
      if (!fs::is_regular_file(header)) {
        fail(Fault::kUsage, "the header '", header,
             "' is named like a generated one; give its path");
      }
      header = fs::absolute(header);
    }
    if (header.empty() || header.find_first_of("\"\n\r") != std::string::npos) {
      fail(Fault::kUsage, "'", header,
           "' cannot be included; name a header with no quote in its path");
    }
    text += concat("#include \"", header, "\"\n");
  }
  return text;
}

}  // namespace

std::string launcher_header(const fs::path& pack, const EmbedOptions& options) {
  if (flat_identifier(options.name) != options.name) {
    fail(Fault::kUsage, "the name '", options.name,
         "' is a C++ keyword, so launchers cannot have it as their namespace; choose another");
  }
  const std::string includes = launcher_includes(options);
  const std::vector<ModuleKernels> modules =
      about(pack.string(), [&] { return read_module_kernels(pack); });
  std::vector<Launcher> launchers;
  std::vector<std::string> notes;
  for (const ModuleKernels& module : modules) {
    const bool is_only_module = modules.front().module == modules.back().module;
    add_launchers(module, launcher_scope(module, options.name, is_only_module), launchers, notes);
  }

  std::string states;
  std::string cxx;
  std::string c;
  std::map<std::string, const Launcher*> by_c_name;
  for (const Launcher& launcher : launchers) {
    const std::string name = launcher.c_name();
    const auto [first, is_new] = by_c_name.emplace(name, &launcher);
    if (!is_new) {
      fail(Fault::kBadInput, "the launchers of '", kernel_signature(*first->second->kernel),
           "' in module '", first->second->module->module, "' and of '",
           kernel_signature(*launcher.kernel), "' in module '", launcher.module->module,
           "' would both be named ", name, "; rename one");
    }
    states += launcher_state(launcher);
    cxx += cxx_launcher(launcher);
  }
  for (const auto& [name, launcher] : by_c_name) {
    const bool is_taken =
        name == options.name + "_pack" ||
        (name.ends_with("_ex") && by_c_name.contains(name.substr(0, name.size() - 3)));
    if (is_taken)
      notes.push_back(
          concat("there is no C launcher ", name, ", as that name is taken; rename its kernel"));
    if (!is_taken) c += c_launcher(*launcher);
  }
  report_first_notes(notes, "more notes about launchers");
  return fmt::format(kLauncherHeader, options.name, includes, states, cxx, c);
}

}  // namespace devbin
