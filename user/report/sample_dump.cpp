#include "model/formulas.hpp"
#include "report/report.hpp"

namespace corebusy {

Report sample_dump(const Run& run, const ViewOptions& options, const Window& window) {
  Report report = empty_report(run, options, lay_out_view(run, options));
  report.period.unavailable = run.unavailable;
  report.period.add(window);
  const RowContext context{&run, static_cast<double>(window.duration_ns)};
  const References references(window);
  report.total = report.all_cpus = {.label = "all", .context = context};
  for (const CodeWindow& sample : window.samples) {
    const Frame& frame = window.frames[sample.stack.front()];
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

}  // namespace corebusy
