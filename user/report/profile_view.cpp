// Where the time went, by sample.
#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "model/quantities.hpp"
#include "report/code_gatherer.hpp"
#include "report/descriptor.hpp"
#include "report/finish.hpp"
#include "report/numbers.hpp"

namespace corebusy {
namespace {

Figure unresolved_percent(const Report& report) {
  return ratio(report.sampling.unresolved, weight_of(report.total.usage, report.run), 100);
}

Figure unsampled_percent(const Report& report) {
  return ratio(report.sampling.unsampled_ns, report.total.usage.cpu_ns, 100);
}

Figure stacks_whole_percent(const Report& report) {
  if (!report.run.marks_cut_stacks) return std::nullopt;
  return ratio(report.sampling.whole_stacks, report.sampling.user_stacks, 100);
}

// With --sample-on, the sampler starts by taking every occurrence, so it has no fixed rate.
Figure rate_hz(const Report& report, uint32_t rate) {
  return report.run.sample_on.empty() ? Figure(rate) : std::nullopt;
}

std::string rate_text(const Report& report) {
  const Sampling& sampling = report.sampling;
  if (!(rate_hz(report, sampling.highest_rate) > 0)) return "";
  if (sampling.lowest_rate == sampling.highest_rate)
    return fmt::format(" at {} Hz", sampling.lowest_rate);
  return fmt::format(" at {} to {} Hz", sampling.lowest_rate, sampling.highest_rate);
}

std::string sampling_sentence(const Report& report) {
  const Sampling& sampling = report.sampling;
  const Losses& lost = report.period.lost;
  const std::string& sample_on = report.run.sample_on;
  std::string text = fmt::format("{} samples of {}", grouped(report.total.usage.samples),
                                 fmt::join(sampling.events, "+"));
  text += fmt::format("{}, {} lost", rate_text(report), grouped(lost.samples));
  if (lost.skipped > 0) text += fmt::format(", {} skipped", grouped(lost.skipped));
  if (lost.throttled > 0) text += fmt::format(", {} throttled", grouped(lost.throttled));
  if (const Figure percent = unresolved_percent(report); percent > 0) {
    text += fmt::format("; {:.2f}% of the {} has no symbol", percent.value_or(0),
                        sample_on.empty() ? "time" : "count");
  }
  if (const Figure percent = unsampled_percent(report); percent > 0)
    text += fmt::format("; {:.2f}% of the time is {}", percent.value_or(0), unsampled_label);
  // Rounded down, so that 100% means all of them.
  if (const Figure percent = stacks_whole_percent(report))
    text += fmt::format("; {:.1f}% of user stacks are whole", std::floor(*percent * 10) / 10);
  return text;
}

Facts sampling_facts(const Report& report) {
  const Sampling& sampling = report.sampling;
  Facts facts{"sampling",
              {{"event", fmt::format("{}", fmt::join(sampling.events, "+"))},
               {"rate_hz", to_cell(rate_hz(report, sampling.lowest_rate))},
               {"unresolved_percent", to_cell(unresolved_percent(report)), Style::Share},
               {"unsampled_percent", to_cell(unsampled_percent(report)), Style::Share}}};
  if (sampling.lowest_rate != sampling.highest_rate)
    facts.facts.push_back({"highest_rate_hz", to_cell(rate_hz(report, sampling.highest_rate))});
  if (report.run.has_stacks)
    facts.facts.push_back(
        {"stacks_whole_percent", to_cell(stacks_whole_percent(report)), Style::Share});
  if (!report.run.sample_on.empty()) facts.facts.push_back({"sample_on", report.run.sample_on});
  return facts;
}

bool had_nmis(const Row& cpu) { return cpu.usage.nmi_count > 0; }

RowList nmis_by_cpu(const Report& report) {
  RowList cpus{"cpus", report.nmi_cpu_columns(), nullptr, report.cpus, had_nmis};
  std::erase_if(cpus.columns, [](const Column& column) {
    return !column.is_key && !column.field.starts_with("nmi_");
  });
  return cpus;
}

void add_footnotes(Sections& sections, const Report& report) {
  constexpr double few_samples = 10;
  bool is_first = true;
  const auto add = [&](std::string text) {
    sections.emplace_back(Remark{std::move(text), std::exchange(is_first, false)});
  };
  if (std::ranges::count(report.columns, "cpu_percent", &Column::field) > 0)
    add("CPU% is how busy the CPU was while the code ran: 0.1 ms in every 1 ms reads 10.");
  // A remedy is given only for user code that is heavy enough to be looked at.
  const double heavy = weight_of(report.total.usage, report.run) / 20;
  bool lacks_lines = false;
  bool lacks_names = false;
  for (const Row& row : report.rows) {
    if (row.key.kernel || weight_of(row.usage, report.run) <= heavy) continue;
    lacks_lines |= row.key.line == unknown_label && row.usage.samples > 0;
    // Unnamed JIT code ends in dots, and has a remedy of its own.
    lacks_names |=
        row.key.symbol.find("+0x") != std::string::npos && !row.key.symbol.ends_with('.');
  }
  if (lacks_lines)
    add("A line is [unknown] without DWARF: build with -g, or for Cargo with debug = true.");
  if (lacks_names)
    add("An offset stands for a name that was stripped: install the file's debug symbols.");
  if (unsampled_percent(report) > 5)
    add("[unsampled] is CPU time that no sample saw, such as wake-ups and very short runs.");
  const auto has_few = [](const Row& row) {
    return row.usage.samples > 0 && row.usage.samples < few_samples;
  };
  if (std::ranges::none_of(report.rows, has_few)) return;
  const double sampled_percent =
      100 - (report.run.sample_on.empty() ? unsampled_percent(report).value_or(0) : 0);
  add(fmt::format("Rows under {:.2f}% rest on fewer than 10 samples (--columns +samples).",
                  std::min(few_samples / report.total.usage.samples * sampled_percent, 100.0)));
}

Sections profile_sections(const Report& report, bool is_first) {
  if (!report.options.is_for_people()) return {sampling_facts(report), nmis_by_cpu(report)};
  Sections sections = clock_heading(report, is_first);
  sections.emplace_back(Remark{sampling_sentence(report)});
  if (const std::string& event = report.run.sample_on; !event.empty())
    sections.emplace_back(Remark{"Overhead is the share of " + event + ", not of time."});
  for (const Row& cpu : report.cpus) {
    if (!had_nmis(cpu)) continue;
    sections.emplace_back(
        Remark{fmt::format("CPU {}: {} NMI{}, {}", cpu.key.cpu, grouped(cpu.usage.nmi_count),
                           cpu.usage.nmi_count > 1 ? "s" : "", duration_text(cpu.usage.nmi_ns))});
  }
  if (report.rows.empty()) {
    sections.emplace_back(Remark{"Nothing ran long enough to be sampled.", true});
    return sections;
  }
  sections.emplace_back(own_rows(report, false));
  add_footnotes(sections, report);
  sections.emplace_back(EventCounts{});
  return sections;
}

void explain_profile(Report& report) {
  explain_counters(report);
  const auto lacks_tid = [](const Row& row) {
    return row.key.pid >= 0 && row.key.tid < 0 && row.usage.samples > 0;
  };
  if (report.options.has(Key::Thread) && std::ranges::any_of(report.rows, lacks_tid))
    explain_unknown(report, "tid", "these samples were not kept apart by thread");
}

std::vector<std::string> profile_event_names(const Run& run, RowKind /*kind*/) {
  return code_has_events(run) ? run.events : std::vector<std::string>();
}

constexpr auto profile_keys = std::to_array<NamedKey>({{"cpu", Key::Cpu},
                                                       {"cgroup", Key::Cgroup},
                                                       {"pid", Key::Pid},
                                                       {"tid", Key::Thread},
                                                       {"comm", Key::Comm},
                                                       {"dso", Key::Dso},
                                                       {"symbol", Key::Symbol},
                                                       {"line", Key::Line}});

}  // namespace

constinit const ViewDescriptor profile_view{
    .name = "profile",
    .keys = profile_keys,
    .usual_keys = "comm,dso,symbol",
    .row_kind = [](const ViewOptions&, const Run&) { return CodeRows; },
    .gatherer = code_gatherer,
    .weight = "overhead_percent",
    .ranked_rows = CodeRows,
    .is_sampled = true,
    .event_names = profile_event_names,
    .explain = explain_profile,
    .sections = profile_sections};

}  // namespace corebusy
