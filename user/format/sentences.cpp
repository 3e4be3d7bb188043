#include <fmt/format.h>

#include <algorithm>

#include "format/cells.hpp"
#include "format/formats.hpp"

namespace corebusy {
namespace {

// Which of the counters behind the three figures is missing is a matter for `check`.
bool matters(const Report& report, const Note& note) {
  if (std::ranges::find(report.event_names, note.subject) != report.event_names.end()) return true;
  if (std::ranges::find(report.run.events, note.subject) != report.run.events.end()) return false;
  const size_t role = std::ranges::find(role_names, note.subject) - role_names.begin();
  if (role < role_names.size()) return (report.all_cpus.usage.stalled_roles >> role & 1) != 0;
  if (note.subject == "probe") return false;  // it is the reason given for Freq, if it matters

  if (note.subject == "kernel symbols") return report.kind == CodeRows || report.kind == SampleRows;
  return note.subject != "nmi" || report.options.view != View::Nmi ||
         report.options.format != Format::Table;
}

}  // namespace

std::vector<std::string> unavailable_sentences(const Report& report, std::span<const Note> notes) {
  std::vector<std::pair<std::string, std::vector<std::string>>> by_reason;
  for (const Note& note : notes) {
    if (!matters(report, note)) continue;
    auto group = std::ranges::find_if(
        by_reason, [&](const auto& entry) { return entry.first == note.reason; });
    if (group == by_reason.end()) group = by_reason.insert(group, {note.reason, {}});
    auto& subjects = group->second;
    if (std::ranges::find(subjects, note.subject) == subjects.end())
      subjects.push_back(note.subject);
  }
  std::vector<std::string> sentences;
  sentences.reserve(by_reason.size());
  for (const auto& [reason, subjects] : by_reason) {
    const bool is_brief = subjects.size() <= 3 || report.run.events_chosen;
    sentences.push_back(is_brief
                            ? fmt::format("Unavailable: {}: {}", fmt::join(subjects, ", "), reason)
                            : fmt::format("Unavailable: {} and {} more: {}", subjects[0],
                                          subjects.size() - 1, reason));
  }
  return sentences;
}

std::string loss_sentence(const Losses& lost) {
  std::vector<std::string> parts;
  const auto add = [&](uint64_t count, std::string_view what) {
    if (count > 0) parts.push_back(fmt::format("{} {}", grouped(count), what));
  };
  add(lost.keys, "keys, whose weight is in the [overflow] row (raise --max-keys)");
  add(lost.samples, "single samples or stacks, whose weight is kept (lower -F)");
  add(lost.reads, "counter reads or hook runs");
  add(lost.mappings, "notices of code mappings, so some symbols may be unknown");
  return parts.empty() ? "" : fmt::format("Lost: {}", fmt::join(parts, "; "));
}

}  // namespace corebusy
