#include "cli/late_names.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "cli/excerpt.hpp"
#include "host/processes.hpp"
#include "symbols/late_map.hpp"

namespace corebusy {
namespace {

// The process of each location in generated code without a name. A location that two holders of
// one PID share is left out, as the name could be right for only one of them.
std::map<uint32_t, LateNames::Process> unnamed_locations(const Window& window) {
  const CodeTables& tables = window.tables;
  if (std::ranges::none_of(tables.mappings, &CodeTables::Mapping::generated)) return {};
  std::map<uint32_t, LateNames::Process> owners;
  for (const auto* rows : {&window.code, &window.samples}) {
    for (const CodeWindow& code : *rows) {
      const LateNames::Process process{code.task.pid, code.task.process_start_ns};
      for (const uint32_t index : tables.stacks[code.stack].locations) {
        const CodeTables::Location& location = tables.locations[index];
        if (!tables.mappings[location.mapping].generated ||
            tables.functions[location.function].resolved) {
          continue;
        }
        LateNames::Process& owner = owners.try_emplace(index, process).first->second;
        if (owner != process) owner = {};
      }
    }
  }
  std::erase_if(owners, [](const auto& entry) { return entry.second.first <= 0; });
  return owners;
}

// What a recording leaves unnamed.
class UnnamedCode {
 public:
  void add(const Window& window) {
    for (const auto& [index, process] : unnamed_locations(window)) {
      const CodeTables::Location& location = window.tables.locations[index];
      const Frame frame = window.tables.frame_of(location);
      first_sampled_ns_.try_emplace(process, window.unix_time_ns);
      places_[{frame.dso, frame.symbol}] = {process, location.address};
    }
    // A name from the time of the recording is the surer one: the address may have been reused
    // since.
    for (const Renaming& renaming : window.renamings)
      places_.erase({renaming.dso, renaming.placeholder});
  }

  [[nodiscard]] auto look_up(const std::string& boot_id) const {
    std::map<LateNames::Process, std::vector<uint64_t>> addresses;
    for (const auto& [name, place] : places_) addresses[place.first].push_back(place.second);
    std::map<LateNames::Process, std::map<uint64_t, std::string>> names;
    for (const auto& [process, wanted] : addresses) {
      names[process] = names_from_late_map({boot_id, static_cast<uint32_t>(process.first),
                                            process.second, first_sampled_ns_.at(process)},
                                           wanted);
    }
    return names;
  }

 private:
  std::map<LateNames::Process, uint64_t> first_sampled_ns_;
  // The process and address, by dso and placeholder.
  std::map<std::pair<std::string, std::string>, std::pair<LateNames::Process, uint64_t>> places_;
};

}  // namespace

LateNames::LateNames(std::string path, const Options& options, const Run& run)
    : path_(std::move(path)), options_(options), boot_id_(run.machine.boot_id) {
  std::error_code ignored;
  may_find_names_ = path_ != "-" &&
                    (std::filesystem::is_regular_file(path_, ignored) ||
                     std::filesystem::is_directory(path_, ignored)) &&
                    !boot_id_.empty() && boot_id_ == read_boot_id(Host());
}

void LateNames::read_ahead() {
  has_read_ahead_ = true;
  UnnamedCode unnamed;
  try {
    Excerpt excerpt(path_, options_.from, options_.to);
    while (const std::optional<Window> window = excerpt.next()) unnamed.add(*window);
  } catch (const Error&) {
    // The replay reports the damage, if it gets that far.
  }
  names_ = unnamed.look_up(boot_id_);
}

void LateNames::apply_to(Window& window) {
  if (!may_find_names_) return;
  CodeTables& tables = window.tables;
  std::set<int> asked;  // PIDs already checked for still running
  for (const auto& [index, process] : unnamed_locations(window)) {
    if (!has_read_ahead_ && asked.insert(process.first).second && process_of(Host(), process.first))
      read_ahead();
    const auto names = names_.find(process);
    if (names == names_.end()) continue;
    const auto name = names->second.find(tables.locations[index].address);
    if (name == names->second.end()) continue;
    tables.locations[index].function = tables.functions.size();
    tables.functions.push_back({.name = name->second, .resolved = true});
  }
}

}  // namespace corebusy
