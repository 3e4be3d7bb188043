#include <fmt/compile.h>

#include "base/text.hpp"
#include "format/cells.hpp"
#include "format/escape.hpp"
#include "format/formats.hpp"
#include "format/grid.hpp"
#include "format/table_sections.hpp"
#include "model/quantities.hpp"

namespace corebusy {
namespace {

std::string title(const Report& report) {
  const size_t cpus = report.cpus.size();
  const bool has_subject = !report.run.subject.empty() && report.options.view != View::Nmi;
  std::string text = fmt::format(
      FMT_COMPILE("{}{} CPU{} for {}"), has_subject ? printable(report.run.subject) + " on " : "",
      cpus, cpus == 1 ? "" : "s", duration_text(report.total.context.duration_ns));
  if (report.is_summary) return "Summary: " + text;
  if (report.period.command_runs > 1)
    return fmt::format("{}, mean of {} runs", text, report.period.command_runs);
  if (!report.options.periodic) return text;
  return fmt::format(FMT_COMPILE("{} (+{} s): {}"), utc_text(report.period.unix_time_ns),
                     fixed(report.period.elapsed_ns / 1e9, 3), text);
}

std::string sources_sentence(const Report& report, bool is_first) {
  const Usage& usage = report.total.usage;
  std::string text;
  if (report.options.view == View::Nmi) return text;
  const auto add = [&](std::string_view what, std::string_view source) {
    if (!source.empty()) text.append(text.empty() ? "" : ", ").append(what).append(source);
  };
  add("Freq from ", source_names(usage.freq_sources));
  if (usage.freq_is_estimate()) text += " (~ is an estimate)";
  add("CPU% from ", source_names(usage.cpu_sources));
  if (const Figure mhz = usage.nominal_mhz(); mhz && is_first)
    add("nominal ", fixed(*mhz, 0) + " MHz");
  return text;
}

std::string own_cost(const Period& period) {
  if (period.programs.empty()) return own_cost_sentence(period) + '\n';
  Grid grid("lrrr");
  grid.add({"BPF program", "Runs", "Time", "Each"});
  for (const auto& [name, cost] : period.programs) {
    if (cost.calls == 0) continue;
    grid.add({printable(name), grouped(cost.calls), duration_text(cost.ns),
              duration_text(1.0 * cost.ns / cost.calls)});
  }
  return grid.text() + own_cost_sentence(period) + '\n';
}

std::string comparison(const Report& report) {
  const auto side = [](char letter, const std::string& file, const Row& total) {
    const Machine& machine = total.context.run->machine;
    const std::string& subject = total.context.run->subject;
    return wrapped(printable(fmt::format("{}: {}: {}{} CPUs for {}, on {}, {}, Linux {}", letter,
                                         file, subject.empty() ? "" : subject + ", ", total.cpus,
                                         duration_text(total.context.duration_ns), machine.hostname,
                                         machine.cpu_model, machine.kernel)));
  };
  return side('A', report.compared_files[0], report.total) +
         side('B', report.compared_files[1], *report.total.twin) + '\n' +
         grid_of(report.columns, &report.total, report.rows).text();
}

std::string sample_lines(const Report& report, bool with_headings) {
  const Grid grid = grid_of(report.columns, nullptr, report.rows);
  std::string text =
      with_headings || !report.rows.empty() ? fmt::format("{:27}  {}\n", "Time", grid.line(0)) : "";
  for (size_t line = 1; const Row& row : report.rows) {
    const std::string time = row.sample != nullptr ? utc_text(row.sample->unix_time_ns, 6) : "";
    text += fmt::format("{:27}  {}\n", time, grid.line(line++));
  }
  return text;
}

}  // namespace

std::string render_table(const Report& report, std::span<const Note> notes, bool is_first) {
  if (report.is_comparison) return comparison(report);
  if (report.kind == SampleRows) return sample_lines(report, is_first);
  const std::string sources = sources_sentence(report, is_first);
  std::string text = is_first ? "" : "\n";
  text.reserve(1000);
  const std::string heading = title(report);
  if (sources.empty() || heading.size() + sources.size() > 78) {
    text += wrapped(heading) + (sources.empty() ? "" : wrapped(sources));
  } else {
    text += fmt::format(FMT_COMPILE("{}; {}\n"), heading, sources);
  }
  if (report.options.has(Key::Cgroup))
    text += "Cgroups from " + printable(report.run.cgroup_hierarchy) + '\n';
  if (report.options.view == View::Stat) {
    text.append("\n")
        .append(grid_of(report.columns, &report.total, report.rows).text())
        .append(event_section(report));
  } else {
    text += report.options.view == View::Nmi ? nmi_sections(report) : profile_sections(report);
  }
  text += command_section(report) + '\n';
  for (const std::string& sentence : unavailable_sentences(report, notes))
    text += wrapped(printable(sentence));
  if (const std::string lost = loss_sentence(report.period.lost); !lost.empty())
    text += wrapped(lost);
  text += own_cost(report.period);
  return text;
}

}  // namespace corebusy
