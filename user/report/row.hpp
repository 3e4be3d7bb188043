#pragma once

#include <memory>

#include "model/usage.hpp"
#include "model/window.hpp"

namespace corebusy {

inline constexpr std::string_view other_label = "[other]";

// Only the parts that the view groups by are set.
struct RowKey {
  int socket = -1;
  int die = -1;
  int core = -1;
  int node = -1;
  int cpu = -1;
  int pid = -1;
  int tid = -1;
  int frame = -1;  // stands for the symbol while a profile is being summed
  uint64_t start_ns = 0;
  bool kernel = false;
  std::string type;
  std::string cgroup;
  std::string comm;
  std::string dso;
  std::string symbol;
  std::string line;
  std::string handler;

  auto operator<=>(const RowKey&) const = default;
};

struct RowKeyHash {
  size_t operator()(const RowKey& key) const;
};

// What all the rows of a report share.
struct RowContext {
  const Run* run = nullptr;
  double duration_ns = 0;
  double all_weight = 0;
  const CodeTables* tables = nullptr;  // in a dump of samples
  // The mean of the command's runs. Only the total of a whole run has it.
  std::shared_ptr<const CommandResult> command{};
};

struct Row {
  RowKey key;
  std::string comm;   // the latest name, which a process may change
  std::string label;  // stands in for the key of a row that sums others
  Usage usage;
  size_t cpus = 0;               // how many CPUs the row spans
  uint64_t runs = 0;             // how many repeated runs the row is the mean of; 0 for all
  std::vector<uint32_t> stacks;  // indexes into Report::stacks
  uint64_t unix_time_ns = 0;     // the end of a row that is an interval
  double inclusive_percent = 0;  // the share of the stacks that hold its function
  RowContext context;
  std::shared_ptr<Row> twin;           // the same row of the recording that it is compared with
  const CodeWindow* sample = nullptr;  // in a dump of samples
};

// What Overhead is a share of, in a Usage or StackSums.
double weight_of(const auto& sums, const Run& run) {
  return run.sample_on.empty() ? sums.cpu_ns : sums.occurrences;
}

Figure overhead_percent(const auto& sums, const RowContext& context) {
  return ratio(weight_of(sums, *context.run), context.all_weight, 100);
}

// Samples carry the counts of events only if the user chose some.
inline bool code_has_events(const Run& run) { return run.events_chosen && !run.code_lacks_events; }

// "app+0x1a2b" for code without a name.
std::string symbol_label(const Frame& frame);
// A long C++ name with "<...>" for its template arguments. Any other stays as it is.
std::string brief_symbol(const std::string& symbol);

}  // namespace corebusy
