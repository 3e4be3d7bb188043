#include "report/view.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace corebusy {
namespace {

std::vector<Key> keys_of(View view) {
  using enum Key;
  if (view == View::Stat) return {Cpu, Core, Socket, Node, Type, Process, Thread, Comm, Cgroup};
  if (view == View::Nmi) return {Cpu, Handler};
  return {Cpu, Cgroup, Pid, Comm, Dso, Symbol};
}

std::string_view usual_name(std::string_view key) {
  if (key == "container") return "cgroup";
  if (key == "command") return "comm";
  return key == "function" || key == "sym" ? "symbol" : key;
}

std::string_view name_of(Key key) { return key_names[static_cast<size_t>(key)]; }

}  // namespace

bool ViewOptions::has(Key key) const { return std::ranges::find(by, key) != by.end(); }

bool ViewOptions::by_tasks() const {
  return view == View::Stat &&
         (has(Key::Process) || has(Key::Thread) || has(Key::Comm) || has(Key::Cgroup));
}

RowKind ViewOptions::row_kind(const Run& run) const {
  if (view == View::Stat) return by_tasks() || !run.subject.empty() ? TaskRows : CpuRows;
  if (view == View::Nmi) return has(Key::Handler) ? HandlerRows : NmiCpuRows;
  return view == View::Profile ? CodeRows : SampleRows;
}

std::vector<Key> parse_keys(View view, std::string_view list) {
  using enum Key;
  const std::vector<Key> allowed = keys_of(view);
  const std::string lower = lowercase(list);
  std::vector<Key> keys;
  for (std::string_view name : split(lower, ",")) {
    name = usual_name(name);
    if (name == "pid" || name == "process") name = view == View::Stat ? "process" : "pid";
    const auto key = std::ranges::find(allowed, name, name_of);
    if (key == allowed.end() || (view == View::Stat && !keys.empty())) {
      std::vector<std::string_view> names(allowed.size());
      std::ranges::transform(allowed, names.begin(), name_of);
      throw usage_error(fmt::format("cannot group {} by '{}'; give {} of: {}",
                                    view_names[static_cast<size_t>(view)], trim(list),
                                    view == View::Stat ? "one" : "any", fmt::join(names, ", ")));
    }
    if (std::ranges::find(keys, *key) == keys.end()) keys.push_back(*key);
  }
  if (!keys.empty()) return keys;
  if (view == View::Stat) return {Cpu};
  if (view == View::Nmi) return {Cpu, Handler};
  if (view == View::Profile) return {Comm, Dso, Symbol};
  return {Cpu, Thread, Dso, Symbol};
}

View view_for_keys(std::string_view list) {
  const std::string lower = lowercase(list);
  const auto names = split(lower, ",");
  if (std::ranges::find(names, "handler") != names.end()) return View::Nmi;
  const std::vector<Key> stat_keys = keys_of(View::Stat);
  const bool is_stat_key = names.size() == 1 && std::ranges::find(stat_keys, usual_name(names[0]),
                                                                  name_of) != stat_keys.end();
  return is_stat_key ? View::Stat : View::Profile;
}

}  // namespace corebusy
