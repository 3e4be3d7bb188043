#pragma once

#include "cli/options.hpp"

namespace corebusy {

// The options that are still text, as typed.
struct Arguments {
  std::optional<std::string> duration;
  std::optional<std::string> interval;
  std::optional<std::string> delay;
  std::vector<std::string> cpus;
  std::vector<std::string> pids;
  std::vector<std::string> tids;
  std::vector<std::string> cgroups;
  std::vector<std::string> events;
  std::vector<std::string> by;
  std::vector<std::string> columns;
  std::optional<std::string> format;
  std::optional<std::string> separator;
  std::optional<std::string> view;
  std::vector<std::string> thresholds;
  bool dump = false;
};

// Whether the extension of the file stands for that format.
bool is_named_for(std::string_view path, const Format& format);

// Parses `arguments` into `options`, and checks that they go together. Throws a usage Error.
void apply_arguments(const Arguments& arguments, Options& options);

}  // namespace corebusy
