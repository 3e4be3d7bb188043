#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "cli/planning.hpp"
#include "cli/profile_requests.hpp"
#include "cli/reporter.hpp"
#include "cli/session.hpp"
#include "cli/textfile.hpp"
#include "format/prometheus.hpp"
#include "http/metrics_server.hpp"

namespace corebusy {
namespace {

std::string dropped_output_metrics(uint64_t messages, uint64_t textfiles) {
  return fmt::format(
      "# HELP {0} Messages and textfile updates that were not written.\n"
      "# TYPE {0} counter\n"
      "{0}{{kind=\"messages\"}} {1}\n"
      "{0}{{kind=\"textfile\"}} {2}\n",
      "corebusy_dropped_output_total", messages, textfiles);
}

}  // namespace

int run_serve(const Options& options) {
  constexpr uint64_t fresh_enough_ns = 10'000'000;  // so that a flood of scrapes sends few IPIs
  constexpr size_t usual_cgroups = 200;
  const bool has_cgroups = options.view.has(Key::Cgroup);
  if (!has_cgroups && !options.view.has(Key::Cpu))
    throw usage_error(
        "serve exports series only by cpu and by cgroup; give --by cgroup, or leave out --by");

  Session session(options);
  QueuedMessages messages;
  std::function<std::string()> metrics;
  std::optional<MetricsServer> server;
  if (!options.listen.empty() || options.textfile.empty() || options.profiles) {
    server.emplace(session.loop(), options.listen.empty() ? "9847" : options.listen, [&] {
      session.collect_now(fresh_enough_ns);
      return metrics();
    });
  }
  std::optional<ProfileRequests> profiles;
  if (server && options.profiles) profiles.emplace(session.loop(), *server, options);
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
    return rendered +
           dropped_output_metrics(messages.dropped(), textfile ? textfile->dropped() : 0);
  };
  bool is_first = true;
  const auto on_window = [&](const Window& window) {
    totals.add(window);
    cgroups.add(window);
    rendered.clear();
    reporter.add(window);
    if (textfile && (window.ends_interval || is_first)) textfile->write(metrics());
    // Print the address before --ready-fd.
    if (std::exchange(is_first, false)) messages.wait_for(second_ns);
  };
  if (server) say(fmt::format("serving http://{}/metrics", server->address()));
  // A first window at once, so that there is something to read as soon as we are ready.
  session.run({.on_window = on_window, .shows_progress = false, .starts_with_window = true});
  return textfile && !textfile->finish() ? 1 : reporter.status();
}

}  // namespace corebusy
