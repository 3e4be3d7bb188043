#pragma once

#include "report/tally.hpp"
#include "tui/cpu_bars.hpp"

namespace corebusy {

enum class Tab { Cpus, Processes, Cgroups, Symbols, Nmis, Why };

// What the live view shows, and so what must be measured.
struct Focus {
  Tab tab = Tab::Cpus;
  std::string cgroup;  // drilled into
  int pid = 0;
  std::string process_name;

  bool operator==(const Focus&) const = default;
  [[nodiscard]] ViewOptions view() const;
};

class LiveView {
 public:
  explicit LiveView(Focus focus) : focus_(std::move(focus)) {}

  [[nodiscard]] const Focus& focus() const { return focus_; }
  [[nodiscard]] bool wants_to_quit() const { return quit_; }

  // The run must live until the next call of start() or fail().
  void start(const Run& run);
  void fail(std::string message);
  void add(const Window& window);
  void read_keys();
  void follow_resize();

 private:
  void press(int key);
  void edit_filter(int key);
  void open_tab(int tab);
  void move_sort(int step);
  void drill_down();
  void go_back();
  void arrange();
  void draw();
  void draw_rows(int first_line, int lines);
  int draw_ledger(int line);
  void draw_help();
  [[nodiscard]] std::string status() const;

  Terminal terminal_;
  Focus focus_;
  std::vector<Focus> trail_;
  ViewOptions options_;
  std::optional<Tally> tally_;
  std::optional<Report> report_;
  std::vector<const Row*> shown_;
  CpuBars bars_;
  std::string message_;
  std::string filter_;
  size_t sort_column_ = 0;
  bool is_sorted_by_hand_ = false;
  bool reversed_ = false;
  std::optional<RowKey> chosen_;  // the cursor follows a row once it has been moved
  int cursor_ = 0;
  int scroll_ = 0;
  bool editing_ = false;
  bool paused_ = false;
  bool helping_ = false;
  bool quit_ = false;
};

}  // namespace corebusy
