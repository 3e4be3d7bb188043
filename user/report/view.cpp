#include "report/view.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/descriptor.hpp"

namespace corebusy {
namespace {

const ViewDescriptor& descriptor_of(View view) { return *view_table[static_cast<size_t>(view)]; }

// A view that has a key under one name of a pair also accepts the other name.
constexpr auto synonyms = std::to_array<std::array<std::string_view, 2>>({{"cgroup", "container"},
                                                                          {"comm", "command"},
                                                                          {"symbol", "function"},
                                                                          {"symbol", "sym"},
                                                                          {"process", "pid"},
                                                                          {"thread", "tid"}});

bool takes_time(const ViewDescriptor& view) {
  return &view == &stat_view || &view == &nmi_view || &view == &profile_view;
}

std::optional<Key> find_key(const ViewDescriptor& view, std::string_view name) {
  if (name == "time" && takes_time(view)) return Key::Time;
  for (const auto& [own, key] : view.keys) {
    const auto is_this_pair = [&, &own_name = own](const auto& pair) {
      return pair == std::array{own_name, name} || pair == std::array{name, own_name};
    };
    if (own == name || std::ranges::any_of(synonyms, is_this_pair)) return key;
  }
  return std::nullopt;
}

}  // namespace

const ViewDescriptor& ViewOptions::descriptor() const { return descriptor_of(view); }

bool ViewOptions::has(Key key) const { return std::ranges::find(by, key) != by.end(); }

bool ViewOptions::by_tasks() const {
  return !descriptor().is_sampled &&
         (has(Key::Process) || has(Key::Thread) || has(Key::Comm) || has(Key::Cgroup));
}

RowKind ViewOptions::row_kind(const Run& run) const { return descriptor().row_kind(*this, run); }

std::string_view ViewOptions::name_of(Key key) const {
  if (key == Key::Time) return "time";
  const auto found = std::ranges::find(descriptor().keys, key, &NamedKey::key);
  return found != descriptor().keys.end() ? found->name : "";
}

std::vector<std::string_view> view_names() {
  std::vector<std::string_view> names;
  for (const ViewDescriptor* view : view_table) {
    if (view->gatherer != nullptr) names.push_back(view->name);
  }
  return names;
}

View parse_view(std::string_view name) {
  const auto* found = std::ranges::find(view_table, lowercase(trim(name)), &ViewDescriptor::name);
  if (found != view_table.end() && (*found)->gatherer != nullptr)
    return static_cast<View>(found - view_table.begin());
  throw usage_error(
      fmt::format("unknown view '{}'; give one of: {}", name, fmt::join(view_names(), ", ")));
}

std::vector<Key> parse_keys(View chosen, std::string_view list) {
  const ViewDescriptor& view = descriptor_of(chosen);
  const std::string lower = lowercase(list);
  std::vector<std::string_view> names = split(lower, ",");
  if (names.empty()) names = split(view.usual_keys, ",");
  std::vector<Key> keys;
  for (const std::string_view name : names) {
    const std::optional<Key> key = find_key(view, name);
    if (!key || (view.takes_one_key && !keys.empty())) {
      std::vector<std::string_view> choices(view.keys.size());
      std::ranges::transform(view.keys, choices.begin(), &NamedKey::name);
      throw usage_error(fmt::format("cannot group {} by '{}'; give {} of: {}", view.name,
                                    trim(list), view.takes_one_key ? "one" : "any",
                                    fmt::join(choices, ", ")));
    }
    if (std::ranges::find(keys, *key) == keys.end()) keys.push_back(*key);
  }
  if (keys.size() > 1 && std::ranges::count(keys, Key::Time) > 0)
    throw usage_error("--by time stands alone; for other rows in each interval, use -I");
  return keys;
}

View view_for_keys(std::string_view list) {
  const std::string lower = lowercase(list);
  const auto names = split(lower, ",");
  if (std::ranges::find(names, "handler") != names.end()) return View::Nmi;
  // "pid" and "tid" are the profile's names, although stat takes them too.
  const bool is_stat_key =
      names.size() == 1 && names[0] != "pid" && names[0] != "tid" && find_key(stat_view, names[0]);
  return is_stat_key ? View::Stat : View::Profile;
}

}  // namespace corebusy
