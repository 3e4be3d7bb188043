// Random inputs, for use inside a property.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "tests/fixtures/fed_in.hpp"

// RapidCheck's GoogleTest glue is not in every distribution's package.
#define PROPERTY(suite, name)                                 \
  void suite##name();                                         \
  TEST(suite, name) { EXPECT_TRUE(rc::check(&suite##name)); } \
  void suite##name()

namespace corebusy {

inline uint64_t below(uint64_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<uint64_t>(0, limit));
}

// Any bytes, but mostly those that mean something to some format.
inline std::string any_name() {
  static const std::vector<std::string> pieces{
      "\\",     "\\x",    "5c",     "3b",        "2c",   "ff",   "0a",           "\"",
      "'",      ",",      ";",      "=",         " ",    "\n",   "\x1b",         "<",
      "&",      "&lt;",   "a",      "\xc3",      "\xa9", "\xff", "\xed\xa0\x80", "\u00e9",
      "\u009b", "\u202e", "\uffff", "\U0001f600"};
  std::string name;
  for (uint64_t left = below(8); left > 0; left--) {
    name += below(8) == 0 ? std::string(1, static_cast<char>(below(256)))
                          : pieces[below(pieces.size())];
  }
  return name;
}

inline Run run_with_an_event() {
  Run run = large_run();
  run.events = {"branches"};
  return run;
}

// On any mix of sources, with a multiplexed event.
inline Activity any_activity() {
  static const std::vector<std::vector<Role>> sources{intel, {Tsc, Aperf, Mperf}, {Cycles}, {Tsc}};
  const uint64_t span_ns = 1'000'000 + below(second_ns);
  Activity activity = running(400 + below(5000), below(101) / 100.0, sources[below(4)], span_ns);
  activity.nmi_count = below(100);
  activity.nmi_ns = activity.nmi_count * 1024;
  activity.events = {{below(1'000'000), span_ns, span_ns / (1 + below(4))}};
  return activity;
}

inline Task any_task() {
  const int pid = below(5);
  return task_named(pid, "task" + std::to_string(pid % 3), "/" + std::to_string(below(3)));
}

inline Window any_window(uint64_t number) {
  Window window = window_of({}, number);
  for (const int id : {0, 1, 2, 64}) {
    CpuWindow& cpu = window.cpus.emplace_back(cpu_with(id, any_activity()));
    const uint64_t calls = cpu.activity.nmi_count;
    cpu.handlers = {{below(2) == 0 ? "a" : "b", {calls, calls * 1024}, calls, 1024, {{64, calls}}}};
    cpu.partial = below(8) == 0;
  }
  window.tables =
      tables_of({{"app", "main", false, true}, {"lib", "0x10"}, {"[kernel]", "read", true, true}});
  for (uint64_t left = below(5); left > 0; left--) {
    window.tasks.push_back({any_task(), -1, any_activity()});
    const uint32_t leaf = below(3);
    add_samples(window, any_task(), {leaf, 0}, 400 + below(5000), 1000 * (1 + below(9999)));
  }
  return window;
}

inline std::vector<Window> any_windows() {
  std::vector<Window> windows(1 + below(4));
  for (uint64_t number = 0; Window & window : windows) window = any_window(++number);
  return windows;
}

}  // namespace corebusy
