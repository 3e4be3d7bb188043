#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>

#include "format/cells.hpp"
#include "format/formats.hpp"
#include "format/reasons.hpp"
#include "model/quantities.hpp"
#include "report/descriptor.hpp"

namespace corebusy {
namespace {

bool is_in(const auto& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

// Whether the reader of this report would miss what the note is about. Which counters are behind
// the figures is a matter for `check`.
bool matters(const Report& report, const Note& note) {
  const Format::Shape shape = report.options.shape();
  const ViewDescriptor& view = report.options.descriptor();
  const auto has_column = [&](std::span<const Column> columns) {
    return std::ranges::find(columns, note.subject, &Column::field) != columns.end();
  };
  const size_t role = std::ranges::find(role_names, note.subject) - role_names.begin();
  if (role < role_names.size() && (report.all_cpus.usage.stalled_roles >> role & 1) != 0)
    return true;
  if (is_in(report.event_names, note.subject))
    return shape != Format::Shape::Flat || has_column(report.columns);
  if (role < role_names.size() || is_in(report.run.events, note.subject)) return false;
  if (is_about(note, Topic::Probe)) return false;  // the note on Freq repeats this reason
  if (is_about(note, Topic::KernelSymbols)) return view.is_sampled;
  if (shape == Format::Shape::Fixed)
    return !is_about(note, Topic::Nmi) && !has_column(report.all_columns);
  if (has_column(report.all_columns)) return has_column(report.columns) && !report.rows.empty();
  return !(report.options.is_for_people() && view.told_in_sections &&
           is_about(note, *view.told_in_sections));
}

}  // namespace

std::vector<std::string> unavailable_sentences(const Report& report, std::span<const Note> notes) {
  std::vector<SharedReason> by_reason;
  for (const Note& note : notes) {
    if (matters(report, note)) gather(by_reason, note.subject, note.reason);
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

std::string own_cost_sentence(const Period& period) {
  const Figure bpf_ns = period.bpf_ns();
  return fmt::format(FMT_COMPILE("Own cost: {} process CPU time{}, plus {}"),
                     duration_text(period.self_cpu_ns),
                     period.elapsed_ns <= period.duration_ns ? " with start-up" : "",
                     bpf_ns ? duration_text(*bpf_ns) + " in BPF" : "BPF (see --self-cost)");
}

std::string loss_sentence(const Losses& lost) {
  std::vector<std::string> parts;
  // In `what`, {0} is the s of a plural.
  const auto add = [&](uint64_t count, std::string_view what) {
    if (count == 0) return;
    parts.push_back(grouped(count) + ' ' + fmt::format(fmt::runtime(what), count > 1 ? "s" : ""));
  };
  add(lost.keys,
      "measurement{0} did not fit the table of keys, and went to the [overflow] row (raise "
      "--max-keys)");
  add(lost.samples, "single sample{0} or stack{0}, whose weight is kept (lower -F)");
  add(lost.skipped, "sample{0} skipped while the kernel kept BPF programs from running");
  add(lost.throttled, "sample{0} throttled by the kernel's rate limit (lower -F)");
  add(lost.reads, "counter read{0} or hook run{0}");
  add(lost.mappings, "notice{0} of code mappings, so some symbols may be unknown");
  return parts.empty() ? "" : fmt::format("Lost: {}", fmt::join(parts, "; "));
}

}  // namespace corebusy
