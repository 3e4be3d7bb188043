// One row for each single sample.
#include "model/formulas.hpp"
#include "report/descriptor.hpp"

namespace corebusy {
namespace {

// The rows point into the window, which must outlive the report.
Report sample_dump(const Run& run, const ViewOptions& options, const Window& window) {
  Report report = empty_report(run, options, lay_out_view(run, options));
  report.period.unavailable = run.unavailable;
  report.period.add(window);
  const RowContext context{&run, static_cast<double>(window.duration_ns)};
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

constinit const ViewDescriptor samples_view{
    .name = "samples",
    .keys = sample_keys,
    .usual_keys = "cpu,thread,dso,symbol",
    .row_kind = [](const ViewOptions&, const Run&) { return SampleRows; },
    .report_of_window = sample_dump,
    .is_sampled = true,
    .sections = [](const Report&, bool) { return Sections{SampleLines{}}; }};

}  // namespace corebusy
