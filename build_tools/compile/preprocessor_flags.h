// The flags that mean the same to every compiler: include directories and macros.
#pragma once

#include "build_tools/compile/image_build.h"

namespace devbin {

/// The directory that holds devbin/kernel.h, written out from the tool's own copy.
fs::path kernel_headers_directory(Toolchains& toolchains);

/// -I for devbin's headers and the user's, then -D for the target's macros and the user's.
CommandLine preprocessor_flags(ImageBuild& build, uint32_t wave_size);

/// Keeps the directories of `source`, as it is spelled for the compiler, and of the headers out of
/// __FILE__ and debug information.
CommandLine path_hiding_flags(ImageBuild& build, const fs::path& source);

/// Lists the headers that were read in `depfile`.
CommandLine depfile_flags(const fs::path& depfile);

/// For Step::search_list. `compiler` has `-v` and a language, and none of the user's options.
CommandLine search_list_command(CommandLine compiler, const ImageJob& job);

}  // namespace devbin
