// One row for each single sample.
#include <fmt/format.h>

#include "model/formulas.hpp"
#include "report/descriptor.hpp"
#include "report/sample_frames.hpp"

namespace corebusy {
namespace {

// The rows point into the window, which must outlive the report.
Report sample_dump(const Run& run, const ViewOptions& options, const Window& window) {
  Report report = empty_report(run, options, lay_out_view(run, options));
  report.period.unavailable = run.unavailable;
  report.period.add(window);
  const RowContext context{&run, static_cast<double>(window.duration_ns), 0, &window.tables};
  const References references(window);
  report.total = report.all_cpus = {.label = "all", .context = context};
  for (const CodeWindow& sample : window.samples) {
    const Frame frame = window.tables.frame_of(window.tables.leaf_of(sample.stack));
    report.rows.push_back({.key = {.cpu = sample.cpu,
                                   .pid = sample.task.pid,
                                   .tid = sample.task.tid,
                                   .kernel = frame.kernel,
                                   .dso = frame.dso,
                                   .symbol = symbol_label(frame)},
                           .comm = sample.task.comm,
                           .usage = usage_of(sample, references.of(sample.cpu), run),
                           .context = context,
                           .sample = &sample});
    report.total.usage += report.rows.back().usage;
  }
  return report;
}

constexpr auto sample_keys = std::to_array<NamedKey>(
    {{"cpu", Key::Cpu}, {"thread", Key::Thread}, {"dso", Key::Dso}, {"symbol", Key::Symbol}});

}  // namespace

std::vector<SampleFrame> frames_of_sample(const Row& row) {
  std::vector<SampleFrame> frames;
  if (row.sample == nullptr) return frames;
  const CodeTables& tables = *row.context.tables;
  for (const uint32_t index : tables.stacks[row.sample->stack].locations) {
    const CodeTables::Location& location = tables.locations[index];
    const Frame frame = tables.frame_of(location);
    frames.push_back({location.address != 0 ? fmt::format("{:#x}", location.address) : "",
                      frame.dso, symbol_label(frame), tables.line_of(location), frame.inlined});
  }
  return frames;
}

Column sample_stack_column() {
  return {"stack", "Stack", Style::Text, 0, SampleRows, [](const Row& row) {
            std::vector<std::string> frames;
            for (const SampleFrame& frame : frames_of_sample(row))
              frames.push_back(frame.symbol + (frame.address.empty() ? "" : "@") + frame.address);
            return Cell(fmt::format("{}", fmt::join(frames, ";")));
          }};
}

constinit const ViewDescriptor samples_view{
    .name = "samples",
    .keys = sample_keys,
    .usual_keys = "cpu,thread,dso,symbol",
    .row_kind = [](const ViewOptions&, const Run&) { return SampleRows; },
    .report_of_window = sample_dump,
    .is_sampled = true,
    .sections = [](const Report&, bool) { return Sections{SampleLines{}}; }};

}  // namespace corebusy
