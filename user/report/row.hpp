#pragma once

#include <map>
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
  uint64_t start_ns = 0;
  bool kernel = false;
  std::string type;
  std::string cgroup;
  std::string comm;
  std::string dso;
  std::string symbol;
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
  double all_cpu_ns = 0;
};

struct Row {
  RowKey key;
  std::string comm;   // the latest name, which a process may change
  std::string label;  // stands in for the key of a row that sums others
  Usage usage;
  size_t cpus = 0;                                // how many it spans
  std::map<std::vector<uint32_t>, Usage> stacks;  // indexes into Report::frames, innermost first
  RowContext context;
  std::shared_ptr<Row> twin;           // the same row of the recording that it is compared with
  const CodeWindow* sample = nullptr;  // in a dump of samples
};

// "app+0x1a2b" for code without a name.
std::string symbol_label(const Frame& frame);
// A long C++ name with "<...>" for its template arguments. Any other stays as it is.
std::string brief_symbol(const std::string& symbol);

}  // namespace corebusy
