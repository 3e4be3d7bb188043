#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/threshold.hpp"
#include "report/view.hpp"

namespace corebusy {

enum class Command { Stat, Why, Nmi, Profile, Record, Report, Top, Serve, Check };

// The command line, checked.
struct Options {
  Command command = Command::Stat;
  std::vector<std::string> wrapped;

  uint64_t duration_ns = 0;
  uint64_t interval_ns = 0;
  uint64_t delay_ns = 0;
  uint64_t count = 0;
  uint64_t repeat = 1;
  uint64_t warmup = 0;
  bool interval_chosen = false;
  bool summary = false;

  bool whole_machine = false;
  std::vector<int> cpus;
  std::vector<int> pids;
  std::vector<int> tids;  // `pids` then has their processes
  std::string cgroup;
  std::vector<std::string> comms;

  std::vector<std::string> events;
  std::vector<std::string> counters;
  std::string source;
  std::string sample_on;
  uint32_t rate = 0;
  bool stacks = false;
  bool lines = false;
  bool no_lines = false;
  bool each_sample = false;
  bool self_cost = false;
  bool no_lost_time = false;
  uint32_t max_keys = 0;
  std::string btf;

  ViewOptions view;
  bool view_chosen = false;
  bool format_chosen = false;
  std::string output;
  std::vector<Threshold> thresholds;

  std::string input = "corebusy.data";
  std::string compare;
  std::string from;
  std::string to;
  std::string keep;
  std::string keep_size;
  std::string listen;
  std::string textfile;
  bool profiles = false;
  bool self_test = false;
  int ready_fd = -1;
  bool verbose = false;
};

// Nothing if it printed the help or the version. Throws a usage Error.
std::optional<Options> parse_options(std::span<char*> arguments);

}  // namespace corebusy
