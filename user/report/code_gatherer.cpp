#include "report/code_gatherer.hpp"

#include <fmt/format.h>

#include <set>
#include <unordered_set>
#include <utility>

#include "base/text.hpp"
#include "model/formulas.hpp"
#include "report/frame_table.hpp"
#include "report/inclusive.hpp"

namespace corebusy {
namespace {

// Finds the profile's frame for each of one window's locations, once.
class WindowFrames {
 public:
  WindowFrames(const CodeTables& tables, FrameTable& frames)
      : tables_(tables), frames_(frames), known_(tables.locations.size()) {}

  std::optional<uint32_t> at(uint32_t location) {
    std::optional<uint32_t>& frame = known_[location];
    if (!frame) frame = frames_.index_of(tables_, tables_.locations[location]);
    return frame;
  }

  // False if some frame found no room.
  bool pack(uint32_t stack, std::string& bytes) {
    bytes.clear();
    const std::vector<uint32_t>& locations = tables_.stacks[stack].locations;
    for (size_t depth = locations.size(); depth-- > 0;) {
      const std::optional<uint32_t> frame = at(locations[depth]);
      if (!frame) return false;
      PackedFrames::append(bytes, *frame);
    }
    return true;
  }

 private:
  const CodeTables& tables_;
  FrameTable& frames_;
  std::vector<std::optional<uint32_t>> known_;
};

void note_sampler(Sampling& sampling, const Run& run, const Window& window) {
  constexpr size_t most_events = 8;
  const std::string& events = window.sample_event.empty() ? run.sample_event : window.sample_event;
  for (const std::string_view event : split(events, "+")) {
    if (sampling.events.size() < most_events && std::ranges::count(sampling.events, event) == 0)
      sampling.events.emplace_back(event);
  }
  const uint32_t rate = window.sample_rate > 0 ? window.sample_rate : run.sample_rate;
  sampling.lowest_rate = sampling.lowest_rate > 0 ? std::min(sampling.lowest_rate, rate) : rate;
  sampling.highest_rate = std::max(sampling.highest_rate, rate);
}

void count_whole_stack(Sampling& sampling, const CodeWindow& code, const CodeTables& tables) {
  const CodeTables::Location& root = tables.locations[tables.stacks[code.stack].locations.back()];
  const CodeTables::Mapping& mapping = tables.mappings[root.mapping];
  if (mapping.kernel || mapping.name == overflow_label) return;
  sampling.user_stacks += code.samples;
  if (mapping.name != truncated_label && mapping.name != lost_stack_label)
    sampling.whole_stacks += code.samples;
}

// Headers and standard libraries that come with a compiler. Their code is inlined everywhere.
bool is_toolchain_source(std::string_view file) {
  constexpr std::array folders{"/usr/include/", "/usr/lib/", "/rustc/", "/usr/src/rustc-"};
  return std::ranges::any_of(folders, [&](const char* folder) { return file.starts_with(folder); });
}

// The innermost line that the program's author can change, in the symbol that was sampled.
std::string line_label(const CodeTables& tables, uint32_t stack) {
  std::string innermost;
  for (const uint32_t index : tables.stacks[stack].locations) {
    const CodeTables::Location& location = tables.locations[index];
    std::string line = tables.line_of(location);
    if (!line.empty() && !is_toolchain_source(tables.functions[location.function].file))
      return line;
    if (innermost.empty()) innermost = std::move(line);
    if (!location.inlined) break;
  }
  return innermost.empty() ? std::string(unknown_label) : innermost;
}

ViewOptions with_keys_of_format(ViewOptions options) {
  if (!options.keeps_origins() || options.by_chosen) return options;
  options.by.insert(options.by.end(), {Key::Cpu, Key::Cgroup, Key::Pid});
  return options;
}

// Rows are kept by the index of their frame and get its name only in fill(). So a name that comes
// late costs one look-up, however many rows and stacks have the frame.
class CodeGatherer : public Gatherer {
 public:
  explicit CodeGatherer(const Scope& scope)
      : scope_(scope),
        keyed_(with_keys_of_format(scope.options)),
        rows_(scope.limits.rows),
        frames_(4 * scope.limits.rows, scope.options.keeps_origins()) {}

  void add(const Window& window, const CpuSums& /*cpus*/) override {
    if (stacks_.use_count() > 1) stacks_ = std::make_shared<StackTable>(*stacks_);  // copy on write
    const References references(window);
    WindowFrames frames(window.tables, frames_);
    bool has_samples = false;
    for (const CodeWindow& code : window.code) {
      const Usage usage = usage_of(code, references.of(code.cpu), scope_.run);
      Row& row = row_of(code, window.tables, frames);
      note_names(row, code.task);
      row.usage += usage;
      note_unnamed(code, usage, window.tables, frames);
      if (scope_.options.stacks) add_stack(row, code, usage, frames);
      count_whole_stack(sampling_, code, window.tables);
      has_samples |= code.samples > 0;
    }
    for (const Renaming& renaming : window.renamings) frames_.rename(renaming);
    if (has_samples) note_sampler(sampling_, scope_.run, window);
    latest_sampler_ = {.sample_event = window.sample_event, .sample_rate = window.sample_rate};
  }

  void fill(Report& report, const CpuSums& /*cpus*/) const override {
    report.frames = frames_.shown_frames();
    report.origins = frames_.origins();
    const std::vector<uint32_t> places = fill_rows(report);
    if (scope_.options.stacks) fill_stacks(report, places);
    if (scope_.options.has_inclusive_shares()) add_inclusive_shares(report);
    rows_.tell_losses(report.period);
    report.sampling = sampling_;
    if (sampling_.events.empty()) note_sampler(report.sampling, scope_.run, latest_sampler_);
    tell_unnamed(report);
  }

 private:
  Row& row_of(const CodeWindow& code, const CodeTables& tables, WindowFrames& frames) {
    const Place place{.cpu = code.cpu};
    RowKey key = key_of(keyed_, &place, &code.task);
    if (scope_.options.has(Key::Line)) key.line = line_label(tables, code.stack);
    if (scope_.options.has(Key::Dso))
      key.dso = tables.mappings[tables.leaf_of(code.stack).mapping].name;
    if (!scope_.options.has(Key::Symbol)) return rows_[std::move(key)];
    const std::optional<uint32_t> leaf = frames.at(tables.leaf_index(code.stack));
    if (!leaf) return rows_.overflow();
    key.frame = *leaf;
    return rows_[std::move(key)];
  }

  // All rows of a process or thread show its latest name.
  void note_names(Row& row, const Task& task) {
    row.comm = keyed_.has(Key::Thread) ? task.comm : task.process_name;
    if (task.pid < 0 || !(keyed_.has(Key::Pid) || keyed_.has(Key::Thread))) return;
    const RowKey key = key_of(keyed_, nullptr, &task);
    const Owner owner{key.pid, key.tid, key.start_ns};
    if (names_.size() < scope_.limits.rows || names_.contains(owner)) names_[owner] = row.comm;
  }

  void note_unnamed(const CodeWindow& code, const Usage& usage, const CodeTables& tables,
                    WindowFrames& frames) {
    const CodeTables::Location& leaf = tables.leaf_of(code.stack);
    const CodeTables::Function& function = tables.functions[leaf.function];
    if (function.name == unsampled_label && code.samples == 0) {
      sampling_.unsampled_ns += usage.cpu_ns;
      return;
    }
    if (function.resolved) return;
    const CodeTables::Mapping& mapping = tables.mappings[leaf.mapping];
    const auto frame = mapping.generated ? frames.at(tables.leaf_index(code.stack)) : std::nullopt;
    (frame ? generated_[*frame] : sampling_.unresolved) += weight_of(usage, scope_.run);
  }

  // Once the table is full, the stacks in it still get their time, and only new ones overflow.
  void add_stack(const Row& row, const CodeWindow& code, const Usage& usage, WindowFrames& frames) {
    const uint32_t number = row_numbers_.try_emplace(&row, row_numbers_.size()).first->second;
    const bool has_room = stacks_->memory_bytes() < scope_.limits.stack_bytes;
    const StackSums sums = StackSums::of(usage);
    const auto events = keyed_.keeps_origins() ? event_counts(usage) : std::vector<double>();
    if (frames.pack(code.stack, packed_) && stacks_->add(number, packed_, has_room, sums, events))
      return;
    samples_without_stack_ += code.samples;
    stacks_->add(number, "", true, sums, events);
  }

  // Returns, for each of row_numbers_, the row's index in the report.
  std::vector<uint32_t> fill_rows(Report& report) const {
    std::vector<uint32_t> places(row_numbers_.size());
    // By index, so that the keys are not held twice.
    const auto hash = [&](uint32_t row) { return RowKeyHash{}(report.rows[row].key); };
    const auto equal = [&](uint32_t a, uint32_t b) {
      return report.rows[a].key == report.rows[b].key;
    };
    std::unordered_set<uint32_t, decltype(hash), decltype(equal)> distinct(rows_.rows().size(),
                                                                           hash, equal);
    report.rows.reserve(rows_.rows().size());
    for (const auto& [key, sums] : rows_.rows()) {
      Row& row = add_row(report, key, sums);
      const auto name = names_.find({key.pid, key.tid, key.start_ns});
      if (name != names_.end() && (key.comm.empty() || keyed_.keeps_origins()))
        row.comm = name->second;
      if (key.frame >= 0) {
        const Frame& frame = report.frames[std::exchange(row.key.frame, -1)];
        row.key.symbol = symbol_label(frame);
        row.key.kernel = frame.kernel;
      }
      const auto [place, is_new] = distinct.insert(report.rows.size() - 1);
      if (!is_new) {
        report.rows.pop_back();
        report.rows[*place].usage += sums.usage;
      }
      if (const auto number = row_numbers_.find(&sums); number != row_numbers_.end())
        places[number->second] = *place;
    }
    return places;
  }

  void fill_stacks(Report& report, const std::vector<uint32_t>& places) const {
    const std::vector<uint32_t> firsts = first_indexes(report.frames);
    const bool merges = !firsts.empty();
    report.stacks = merges ? merged_stacks(places, firsts) : stacks_;
    for (uint32_t stack = 0; stack < report.stacks->size(); stack++) {
      const uint32_t row = report.stacks->row(stack);
      report.rows[merges ? row : places[row]].stacks.push_back(stack);
    }
    if (samples_without_stack_ == 0) return;
    report.period.lost.samples += samples_without_stack_;
    report.period.unavailable.push_back(
        {"further stacks",
         fmt::format("a report holds {} MiB of them; use -I, or fewer keys in --by",
                     scope_.limits.stack_bytes >> 20)});
  }

  // Stacks that differ only in addresses of generated code which are shown alike become one.
  [[nodiscard]] std::shared_ptr<StackTable> merged_stacks(
      const std::vector<uint32_t>& places, const std::vector<uint32_t>& firsts) const {
    auto merged = std::make_shared<StackTable>();
    std::string bytes;
    for (uint32_t stack = 0; stack < stacks_->size(); stack++) {
      bytes.clear();
      for (PackedFrames frames = stacks_->frames(stack); !frames.empty();)
        PackedFrames::append(bytes, firsts[frames.pop_front()]);
      merged->add(places[stacks_->row(stack)], bytes, true, stacks_->sums(stack),
                  stacks_->events(stack));
    }
    return merged;
  }

  void tell_unnamed(Report& report) const {
    constexpr size_t most_hints = 4;
    std::set<std::string_view> hints;
    for (const auto& [index, weight] : generated_) {
      const Frame& frame = report.frames[index];
      if (frame.resolved) continue;
      report.sampling.unresolved += weight;
      const std::string_view hint = frames_.hint_for(frame);
      if (!hint.empty() && hints.size() < most_hints) hints.insert(hint);
    }
    if (hints.empty()) return;
    report.period.unavailable.push_back(
        note_on(Topic::JitNames, fmt::format("{}", fmt::join(hints, "; "))));
  }

  using Owner = std::tuple<int, int, uint64_t>;  // a row's PID, TID and start

  Scope scope_;
  ViewOptions keyed_;  // with all the keys that rows are kept by
  std::map<Owner, std::string> names_;
  RowMap rows_;
  FrameTable frames_;
  std::shared_ptr<StackTable> stacks_ = std::make_shared<StackTable>();
  std::unordered_map<const Row*, uint32_t> row_numbers_;  // as the stacks refer to rows
  std::unordered_map<uint32_t, double> generated_;  // each frame's weight while it had no name
  Sampling sampling_;
  Window latest_sampler_;  // for a report without samples
  uint64_t samples_without_stack_ = 0;
  std::string packed_;
};

}  // namespace

std::unique_ptr<Gatherer> code_gatherer(const Scope& scope) {
  return std::make_unique<CodeGatherer>(scope);
}

}  // namespace corebusy
