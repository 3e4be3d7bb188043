#include "tui/live_view.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace corebusy {
namespace {

constexpr int tab_count = 6;

std::string_view usual_order(const Report& report) {
  if (report.kind == CodeRows) return "overhead_percent";
  if (report.kind == WhyRows) return "lost_s";
  if (report.kind == HandlerRows) return "nmi_percent";
  return report.options.by_tasks() ? "cpu_percent" : "cpu";
}

bool matches(const Report& report, const Row& row, const std::string& filter) {
  return std::ranges::any_of(report.all_columns, [&](const Column& column) {
    if (!column.is_key) return false;
    const Cell cell = column.value(row);
    if (const auto* text = std::get_if<std::string>(&cell))
      return lowercase(*text).find(filter) != std::string::npos;
    return to_figure(cell) && to_figure(cell) == parse_number<double>(filter);
  });
}

}  // namespace

ViewOptions Focus::view() const {
  switch (tab) {
    case Tab::Processes:
      return {.by = {Key::Process}};
    case Tab::Cgroups:
      return {.by = {Key::Cgroup}, .columns = {"freq_mhz", "cpu_percent", "core_busy_percent"}};
    case Tab::Symbols:
      return {.view = View::Profile, .by = parse_keys(View::Profile, pid > 0 ? "dso,symbol" : "")};
    case Tab::Nmis:
      return {.view = View::Nmi,
              .by = parse_keys(View::Nmi, ""),
              .columns = {"calls", "handled", "mean_ns", "max_ns", "nmi_percent"}};
    case Tab::Why:
      return {.view = View::Why, .by = {Key::Process}};
    default:
      return {.by = {Key::Cpu}};
  }
}

void LiveView::start(const Run& run) {
  fail("");
  options_ = focus_.view();
  if (options_.view == View::Stat && run.has_lost_time) {
    for (const char* field : {"+wait_percent", "+throttled_percent", "+user_percent",
                              "+system_percent", "+softirq_percent", "+irq_percent"})
      options_.columns.emplace_back(field);
  }
  tally_.emplace(run, options_);
}

void LiveView::fail(std::string message) {
  shown_.clear();
  report_.reset();
  tally_.reset();
  chosen_.reset();
  message_ = std::move(message);
  cursor_ = scroll_ = 0;
  is_sorted_by_hand_ = reversed_ = paused_ = false;
  draw();
}

void LiveView::add(const Window& window) {
  if (!tally_) return;
  tally_->add(window);
  // A new tab shows its first figures as soon as there are any.
  if (!paused_ && (window.ends_interval || !report_)) {
    report_.emplace(tally_->report());
    bars_.add(report_->cpus);
    arrange();
    draw();
  }
  if (window.ends_interval) tally_->clear();
}

void LiveView::arrange() {
  shown_.clear();
  if (!report_) return;
  if (is_sorted_by_hand_) options_.sort = report_->columns[sort_column_].field;
  if (!is_sorted_by_hand_) {
    const auto usual = std::ranges::find(report_->columns, usual_order(*report_), &Column::field);
    sort_column_ = usual != report_->columns.end() ? usual - report_->columns.begin() : 0;
  }
  sort_rows(*report_);
  if (reversed_) std::ranges::reverse(report_->rows);
  const std::string filter = lowercase(trim(filter_));
  for (const Row& row : report_->rows) {
    if (!filter.empty() && !matches(*report_, row, filter)) continue;
    if (chosen_ == row.key) cursor_ = shown_.size();
    shown_.push_back(&row);
  }
  cursor_ = std::max(std::min<int>(cursor_, shown_.size() - 1), 0);
}

void LiveView::read_keys() {
  while (const auto key = terminal_.read_key()) {
    if (editing_) {
      edit_filter(*key);
    } else if (!std::exchange(helping_, false) || *key == 'q') {
      press(*key);
    }
    arrange();
  }
  draw();
}

void LiveView::follow_resize() {
  terminal_.follow_resize();
  read_keys();
}

void LiveView::press(int key) {
  const auto move_cursor = [&](int rows) {
    if (!shown_.empty())
      chosen_ = shown_[std::clamp<int>(cursor_ + rows, 0, shown_.size() - 1)]->key;
  };
  const int tab = static_cast<int>(focus_.tab);
  if (key >= '1' && key < '1' + tab_count) open_tab(key - '1');
  if (key == KeyTab || key == KeyRight) open_tab((tab + 1) % tab_count);
  if (key == KeyBackTab || key == KeyLeft) open_tab((tab + tab_count - 1) % tab_count);
  if (key == KeyUp || key == 'k') move_cursor(-1);
  if (key == KeyDown || key == 'j') move_cursor(1);
  if (key == KeyPageUp) move_cursor(-terminal_.height() / 2);
  if (key == KeyPageDown) move_cursor(terminal_.height() / 2);
  if (key == KeyHome) move_cursor(-cursor_);
  if (key == KeyEnd) move_cursor(shown_.size());
  if (key == 's' || key == '>') move_sort(1);
  if (key == '<') move_sort(-1);
  if (key == 'r') reversed_ = !reversed_;
  if (key == '/') editing_ = true;
  if (key == 'p' || key == ' ') paused_ = !paused_;
  if (key == KeyEnter) drill_down();
  if (key == KeyEscape || key == KeyBackspace) go_back();
  if (key == '?' || key == 'h') helping_ = true;
  if (key == 'q' || key == 'Q') quit_ = true;
}

void LiveView::edit_filter(int key) {
  constexpr size_t longest = 200;
  if (key == KeyEscape) filter_.clear();
  if (key == KeyEnter || key == KeyEscape) editing_ = false;
  if (key == KeyBackspace && !filter_.empty()) filter_.pop_back();
  if (key >= ' ' && key < KeyBackspace && filter_.size() < longest)
    filter_ += static_cast<char>(key);
}

void LiveView::open_tab(int tab) {
  focus_ = {.tab = static_cast<Tab>(tab)};
  trail_.clear();
  filter_.clear();
}

void LiveView::move_sort(int step) {
  if (!report_) return;
  const size_t count = report_->columns.size();
  sort_column_ = (sort_column_ + count + step) % count;
  is_sorted_by_hand_ = true;
  chosen_.reset();
  cursor_ = 0;
}

void LiveView::drill_down() {
  if (shown_.empty()) return;
  const Row& row = *shown_[cursor_];
  Focus deeper = focus_;
  if (focus_.tab == Tab::Cgroups && row.key.cgroup.starts_with('/'))
    deeper = {Tab::Processes, row.key.cgroup};
  if (focus_.tab == Tab::Processes && row.key.pid > 0)
    deeper = {Tab::Symbols, focus_.cgroup, row.key.pid, row.comm};
  if (focus_.tab == Tab::Why && row.key.pid > 0) deeper = {Tab::Why, "", row.key.pid, row.comm};
  if (deeper == focus_) return;
  trail_.push_back(std::exchange(focus_, std::move(deeper)));
  filter_.clear();
}

void LiveView::go_back() {
  if (filter_.empty() && !trail_.empty()) {
    focus_ = std::move(trail_.back());
    trail_.pop_back();
  }
  filter_.clear();
}

}  // namespace corebusy
