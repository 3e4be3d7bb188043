#include "report/inclusive.hpp"

#include <map>
#include <unordered_map>

#include "report/gatherer.hpp"

namespace corebusy {
namespace {

// The part of a row's key that names a function.
using FunctionKey = std::tuple<std::string, std::string, bool>;

// Frames that rows do not tell apart, such as a function and its inlined copies, have one number.
struct NumberedFunctions {
  explicit NumberedFunctions(const Report& report) {
    const bool by_dso = report.options.has(Key::Dso);
    for (const Frame& frame : report.frames) {
      const auto [entry, is_new] = numbers.try_emplace(
          {by_dso ? frame.dso : "", symbol_label(frame), frame.kernel}, keys.size());
      if (is_new) keys.push_back(&entry->first);
      of_frame.push_back(entry->second);
    }
  }

  std::map<FunctionKey, uint32_t> numbers;
  std::vector<const FunctionKey*> keys;
  std::vector<uint32_t> of_frame;
};

// The rows that differ only in their function.
std::vector<std::vector<uint32_t>> rows_by_other_keys(const Report& report) {
  std::unordered_map<RowKey, uint32_t, RowKeyHash> numbers;
  std::vector<std::vector<uint32_t>> groups;
  for (uint32_t index = 0; index < report.rows.size(); index++) {
    if (!report.rows[index].label.empty()) continue;
    RowKey key = report.rows[index].key;
    std::tie(key.dso, key.symbol, key.kernel) = FunctionKey();
    const auto [entry, is_new] = numbers.try_emplace(std::move(key), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(index);
  }
  return groups;
}

class InclusiveSums {
 public:
  explicit InclusiveSums(Report& report)
      : report_(report), functions_(report), sums_(functions_.keys.size()) {}

  void fill(const std::vector<uint32_t>& group) {
    for (const uint32_t row : group) {
      for (const uint32_t stack : report_.rows[row].stacks) add(stack);
    }
    for (const uint32_t index : group) {
      Row& row = report_.rows[index];
      const auto found = functions_.numbers.find({row.key.dso, row.key.symbol, row.key.kernel});
      const double held = found != functions_.numbers.end() ? take(found->second) : 0;
      // A row's own weight exceeds that of its stacks only if some did not fit the stack table.
      row.inclusive_percent = percent(std::max(held, weight_of(row.usage, report_.run)));
    }
    for (const uint32_t function : std::exchange(seen_, {}))
      add_caller(group.front(), function, percent(take(function)));
  }

 private:
  struct Sum {
    double weight = 0;
    uint32_t last_stack = UINT32_MAX;  // so that recursion counts once
  };

  void add(uint32_t stack) {
    const double weight = weight_of(report_.stacks->sums(stack), report_.run);
    for (PackedFrames frames = report_.stacks->frames(stack); weight > 0 && !frames.empty();) {
      const uint32_t function = functions_.of_frame[frames.pop_front()];
      Sum& sum = sums_[function];
      if (std::exchange(sum.last_stack, stack) == stack) continue;
      if (sum.weight == 0) seen_.push_back(function);
      sum.weight += weight;
    }
  }

  double take(uint32_t function) { return std::exchange(sums_[function].weight, 0); }

  [[nodiscard]] double percent(double weight) const {
    return ratio(weight, weight_of(report_.total.usage, report_.run), 100).value_or(0);
  }

  // Adds a row for a function that was only ever a caller. Small ones would swamp a table, and a
  // flame graph shows them all anyway.
  void add_caller(uint32_t sibling, uint32_t function, double share) {
    constexpr double least_percent_in_table = 0.5;
    const ViewOptions& options = report_.options;
    const std::string& symbol = std::get<1>(*functions_.keys[function]);
    if (share <= 0 || symbol == truncated_label || symbol == lost_stack_label) return;
    if (options.format != nullptr && options.format->draws_stacks) return;
    if (options.is_for_people() && options.sort.empty() && share < least_percent_in_table) return;
    if (report_.rows.size() >= Limits().rows) {
      if (find_note(report_.period.unavailable, "further callers") == nullptr)
        report_.period.unavailable.push_back(
            {"further callers", "the report is at its limit of rows; use fewer keys in --by"});
      return;
    }
    Row row{.key = report_.rows[sibling].key,
            .comm = report_.rows[sibling].comm,
            .inclusive_percent = share};
    std::tie(row.key.dso, row.key.symbol, row.key.kernel) = *functions_.keys[function];
    report_.rows.push_back(std::move(row));
  }

  Report& report_;
  NumberedFunctions functions_;
  std::vector<Sum> sums_;       // by function, within one group
  std::vector<uint32_t> seen_;  // the functions that have a sum
};

}  // namespace

void add_inclusive_shares(Report& report) {
  InclusiveSums sums(report);
  for (const std::vector<uint32_t>& group : rows_by_other_keys(report)) sums.fill(group);
  report.total.inclusive_percent = report.rows.empty() ? 0 : 100;
}

}  // namespace corebusy
