// Rewrites a command line that is typed as for perf into corebusy's own words.
#pragma once

#include <functional>

#include "cli/options.hpp"

namespace corebusy {

// What a command makes of an option, named like "-d" or "--by".
enum class OptionUse { Unknown, Flag, TakesValue };
using OptionLookup = std::function<OptionUse(const std::string& name)>;

// `words` are those before any "--", and start with the command's name if they have one.
void translate_perf_command(std::vector<std::string>& words);

// `words` follow the command's name. A program among them moves to the start of options.wrapped.
// The command's own options always keep their meaning. Throws a usage Error that suggests an
// alternative if perf's option has no equivalent.
void translate_perf_options(std::vector<std::string>& words, const OptionLookup& use_of,
                            Options& options);

}  // namespace corebusy
