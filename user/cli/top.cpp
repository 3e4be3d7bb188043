#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "cli/planning.hpp"
#include "cli/reporter.hpp"
#include "cli/session.hpp"
#include "host/processes.hpp"
#include "tui/live_view.hpp"

namespace corebusy {
namespace {

Tab first_tab(const ViewOptions& view) {
  if (view.view != View::Stat) return view.view == View::Nmi ? Tab::Nmis : Tab::Symbols;
  if (view.has(Key::Cgroup)) return Tab::Cgroups;
  return view.by_tasks() ? Tab::Processes : Tab::Cpus;
}

Plan plan_for_focus(Options options, const Focus& focus) {
  options.view = focus.view();
  if (!focus.cgroup.empty()) options.cgroup = focus.cgroup;
  const auto is_gone = [](int pid) { return !process_of(Host(), pid); };
  if (!std::ranges::all_of(options.pids, is_gone)) std::erase_if(options.pids, is_gone);
  if (focus.pid > 0) options.pids = {focus.pid};
  return plan_for(options);
}

bool terminal_hung_up() {
  pollfd input{.fd = STDIN_FILENO};
  return poll(&input, 1, 0) > 0;
}

}  // namespace

int run_top(const Options& options) {
  Session session(options);
  Focus focus{.tab = first_tab(options.view)};
  Run run = session.start(plan_for_focus(options, focus));
  // Thresholds are judged on the CPUs, which every tab measures.
  Options judging = options;
  judging.view = {.by = {Key::Cpu}, .periodic = true};
  Run machine = run;
  machine.subject.clear();
  Reporter reporter(judging, machine);

  const HeldMessages after_the_screen;
  LiveView view(focus);
  view.start(run);
  const auto follow_view = [&] {
    if (view.wants_to_quit() || terminal_hung_up()) return session.end();
    if (view.focus() == focus) return;
    focus = view.focus();
    view.fail("");
    try {
      run = session.start(plan_for_focus(options, focus));
      view.start(run);
    } catch (const Error& error) {
      view.fail(error.what());
    }
  };
  const Watch keyboard(session.loop(), STDIN_FILENO, [&] {
    view.read_keys();
    follow_view();
  });
  const auto on_window = [&](const Window& window) {
    view.add(window);
    reporter.add(window);
  };
  const auto on_resize = [&] {
    view.follow_resize();
    follow_view();
  };
  session.run({.on_window = on_window, .on_resize = on_resize, .shows_progress = false});
  return reporter.status();
}

}  // namespace corebusy
