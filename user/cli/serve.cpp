#include <fmt/format.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "cli/planning.hpp"
#include "cli/reporter.hpp"
#include "cli/session.hpp"
#include "format/prometheus.hpp"
#include "http/metrics_server.hpp"

namespace corebusy {
namespace {

// Rewrites the textfile. A disk that fills up later must not end a service.
class Textfile {
 public:
  explicit Textfile(std::string path) : path_(std::move(path)) {
    struct stat existing {};
    if (path_ == "-" || (lstat(path_.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode))) {
      throw Error(fmt::format(
          "--textfile replaces a regular file, which {} is not; give one named like corebusy.prom",
          path_));
    }
    refuse_to_overwrite_recording(path_);
    if (!path_.ends_with(".prom")) say("node_exporter reads only files whose names end in .prom");
  }

  void write(const std::string& metrics) {
    try {
      replace_file(path_, metrics);
      if (std::exchange(is_stale_, false)) say(path_ + " is up to date again");
      was_written_ = true;
    } catch (const Error& error) {
      if (!was_written_) throw;
      if (!std::exchange(is_stale_, true))
        say(fmt::format("{}; it keeps its last content until a write works", error.what()));
    }
  }
  [[nodiscard]] bool is_stale() const { return is_stale_; }

 private:
  std::string path_;
  bool was_written_ = false;
  bool is_stale_ = false;
};

}  // namespace

int run_serve(const Options& options) {
  constexpr uint64_t fresh_enough_ns = 10'000'000;  // so that a flood of scrapes sends few IPIs
  constexpr size_t usual_cgroups = 200;
  const bool has_cgroups = options.view.has(Key::Cgroup);
  if (!has_cgroups && !options.view.has(Key::Cpu))
    throw usage_error("serve has series by cpu, and with --by cgroup also by cgroup");

  Session session(options);
  std::function<std::string()> metrics;
  std::optional<MetricsServer> server;
  if (!options.listen.empty() || options.textfile.empty()) {
    server.emplace(session.loop(), options.listen.empty() ? "9847" : options.listen, [&] {
      session.collect_now(fresh_enough_ns);
      return metrics();
    });
  }
  std::optional<Textfile> textfile;
  if (!options.textfile.empty()) textfile.emplace(options.textfile);

  Plan plan = plan_for(options);
  plan.nmi_handlers = true;
  const Run run = session.start(plan);
  Reporter reporter(options, run);
  reporter.explain_on_stderr();
  const ViewOptions by_handler{.view = View::Nmi, .by = parse_keys(View::Nmi, "")};
  Tally totals(run, by_handler);
  CgroupSeries cgroups(run, options.view.top > 0 ? options.view.top : usual_cgroups);
  std::string rendered;
  metrics = [&] {
    if (rendered.empty())
      rendered = render_prometheus(totals.report(), has_cgroups ? &cgroups : nullptr);
    return rendered;
  };
  bool is_first = true;
  const auto on_window = [&](const Window& window) {
    totals.add(window);
    cgroups.add(window);
    rendered.clear();
    reporter.add(window);
    if (textfile && (window.ends_interval || is_first)) textfile->write(metrics());
    is_first = false;
  };
  if (server) say(fmt::format("serving http://{}/metrics", server->address()));
  // A first window at once, so that there is something to read as soon as we are ready.
  session.run({.on_window = on_window, .shows_progress = false, .starts_with_window = true});
  return textfile && textfile->is_stale() ? 1 : reporter.status();
}

}  // namespace corebusy
