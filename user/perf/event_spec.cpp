#include "perf/event_spec.hpp"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "base/error.hpp"
#include "model/event_rates.hpp"
#include "model/quantities.hpp"
#include "perf/generic_events.hpp"
#include "perf/tracepoints.hpp"

namespace corebusy {
namespace {

Error bad_event(std::string_view event, std::string_view cause) {
  return usage_error(fmt::format("bad event '{}': {}", event, cause));
}

// One PMU's description in sysfs.
class PmuFiles {
 public:
  PmuFiles(const Host& host, std::string_view name)
      : host_(host), directory_(entry_named(host, std::string(pmu_directory), name)) {}

  [[nodiscard]] std::string name() const { return directory_.substr(directory_.rfind('/') + 1); }
  [[nodiscard]] std::string text(std::string_view file) const {
    return host_.text(fmt::format("{}/{}", directory_, file));
  }
  [[nodiscard]] std::string entry(std::string_view folder, std::string_view name) const {
    return host_.text(entry_named(host_, fmt::format("{}/{}", directory_, folder), name));
  }
  [[nodiscard]] std::vector<int> cpu_list(std::string_view file) const {
    return host_.cpu_list(fmt::format("{}/{}", directory_, file));
  }

 private:
  const Host& host_;
  std::string directory_;
};

// A format is like "config:0-7,32-35": the bits that take the value, lowest first.
void set_term(EventSpec& event, std::string_view format, std::string_view term, uint64_t value) {
  constexpr std::array<std::string_view, 3> words{"config", "config1", "config2"};
  const size_t colon = format.find(':');
  const size_t word = std::ranges::find(words, format.substr(0, colon)) - words.begin();
  if (word == words.size()) throw bad_event(event.name, fmt::format("'{}' is not supported", term));
  for (const int bit : parse_cpu_list(format.substr(colon + 1))) {
    if (bit < 64) event.config[word] = (event.config[word] & ~(1ULL << bit)) | (value & 1) << bit;
    value >>= 1;
  }
  if (value != 0) throw bad_event(event.name, fmt::format("the value is too large for '{}'", term));
}

void apply_terms(EventSpec& event, const PmuFiles& pmu, std::string_view terms, bool from_user) {
  for (const std::string_view item : split(terms, ",")) {
    const size_t equals = item.find('=');
    const bool has_value = equals != std::string_view::npos;
    const std::string term(trim(item.substr(0, equals)));
    if (term == "name" || term == "period" || term == "freq") {
      throw bad_event(event.name,
                      fmt::format("'{}' does not change what is counted; leave it out", term));
    }
    // perf takes its own names for these two, which sysfs spells out.
    const std::string in_sysfs = term == "cycles"     ? "cpu-cycles"
                                 : term == "branches" ? "branch-instructions"
                                                      : term;
    std::string named = from_user && !has_value ? pmu.entry("events", term) : "";
    if (named.empty() && !has_value && in_sysfs != term) named = pmu.entry("events", in_sysfs);
    if (!named.empty()) {
      apply_terms(event, pmu, named, false);
      event.scale = parse_number<double>(pmu.entry("events", term + ".scale")).value_or(1);
      event.unit = pmu.entry("events", term + ".unit");
      continue;
    }
    const std::string format =
        term.starts_with("config") ? term + ":0-63" : pmu.entry("format", term);
    if (format.empty()) {
      event.missing = fmt::format("this machine's {} PMU has no '{}'", pmu.name(), term);
      return;
    }
    const std::string_view digits = has_value ? trim(item.substr(equals + 1)) : "1";
    if (digits == "?" && !from_user) continue;  // left for the user to give
    const auto value = digits.starts_with("0x") ? parse_number<uint64_t>(digits.substr(2), 16)
                                                : parse_number<uint64_t>(digits);
    if (!value)
      throw bad_event(event.name, fmt::format("give '{}' a number, like 60 or 0x3c", term));
    set_term(event, format, term, *value);
  }
}

EventSpec pmu_event(const Host& host, std::string_view pmu_name, std::string_view terms) {
  EventSpec event{.name = fmt::format("{}/{}/", pmu_name, terms)};
  if (pmu_name.empty() || split(terms, ",").empty()) {
    throw bad_event(event.name, "write it like msr/tsc/ or cpu/event=0x3c/");
  }
  const PmuFiles pmu(host, pmu_name);
  const auto type = parse_number<uint32_t>(pmu.text("type"));
  if (!type) {
    event.missing = fmt::format("this machine has no {} PMU", pmu_name);
    return event;
  }
  event.type = *type;
  event.uses_hardware_counter = pmu_name != "msr" && pmu_name != "software";
  event.cpus = pmu.cpu_list("cpumask");
  event.counts_many_cpus = !event.cpus.empty();
  if (event.cpus.empty()) event.cpus = pmu.cpu_list("cpus");
  apply_terms(event, pmu, terms, true);
  return event;
}

std::string with_modifiers(std::string_view event, std::string_view modifiers) {
  if (modifiers.starts_with(':')) modifiers.remove_prefix(1);
  const bool needs_colon = !modifiers.empty() && event.find_first_of(":/") == event.npos;
  return fmt::format("{}{}{}", event, needs_colon ? ":" : "", modifiers);
}

// Braces that do not pair up stay, for parse_event() to refuse.
void open_groups(std::vector<std::string>& events) {
  for (auto first = events.begin(); first != events.end(); ++first) {
    if (!trim(*first).starts_with('{')) continue;
    const auto last = std::find_if(first, events.end(), [](const std::string& event) {
      return event.find('}') != std::string::npos;
    });
    if (last == events.end()) return;
    const std::string modifiers(trim(std::string_view(*last).substr(last->find('}') + 1)));
    last->erase(last->find('}'));
    first->erase(0, first->find('{') + 1);
    for (auto member = first; member <= last; ++member) {
      if (!trim(*member).empty()) *member = with_modifiers(trim(*member), modifiers);
    }
    first = last;
  }
}

}  // namespace

std::string entry_named(const Host& host, const std::string& directory, std::string_view name) {
  const bool is_entry = !name.empty() && !name.starts_with('.') && name.find('/') == name.npos;
  std::string exact = fmt::format("{}/{}", directory, name);
  if (is_entry && host.can_read(exact)) return exact;
  for (const std::string& entry : host.list(directory)) {
    if (lowercase(entry) == lowercase(name)) return fmt::format("{}/{}", directory, entry);
  }
  return directory + "/ ";
}

bool EventSpec::is_on_cpu(int cpu) const {
  return missing.empty() && (cpus.empty() || std::ranges::binary_search(cpus, cpu));
}

bool EventSpec::is_software(uint64_t software_config) const {
  return missing.empty() && type == PERF_TYPE_SOFTWARE && config[0] == software_config;
}

std::vector<std::string> split_event_list(std::string_view list) {
  std::vector<std::string> events(1);
  bool in_terms = false;
  for (const char letter : list) {
    if (letter == '/') in_terms = !in_terms;
    if (letter == ',' && !in_terms) {
      events.emplace_back();
    } else {
      events.back() += letter;
    }
  }
  open_groups(events);
  std::erase_if(events, [](const std::string& event) { return trim(event).empty(); });
  return events;
}

EventSpec parse_event(const Host& host, std::string_view text) {
  const std::string lower = lowercase(trim(text));
  const std::string_view name = lower;
  if (name.find_first_of("{}") != std::string_view::npos) {
    throw bad_event(text, "its braces do not pair up; write a group like {cycles,instructions}");
  }
  const size_t slashes = std::ranges::count(name, '/');
  if (slashes != 0 && slashes != 2) {
    throw bad_event(text, "a PMU's event has two slashes, like msr/tsc/");
  }
  if (slashes == 0 && name.find(':') != std::string_view::npos &&
      !generic_event(trim(name.substr(0, name.find(':'))))) {
    if (auto tracepoint = tracepoint_event(host, name)) return *tracepoint;
  }
  const size_t open = name.find('/');
  const size_t end = slashes != 0 ? name.rfind('/') : std::min(name.find(':'), name.size());
  auto event = slashes != 0 ? pmu_event(host, trim(name.substr(0, open)),
                                        trim(name.substr(open + 1, end - open - 1)))
                            : generic_event(trim(name.substr(0, end)));
  if (!event) {
    throw usage_error(fmt::format(
        "unknown event '{}'; use a generic name such as cycles or page-faults, pmu/name/, "
        "pmu/term=N/, rNNNN or subsystem:tracepoint",
        trim(text)));
  }
  std::string_view modifiers = trim(name.substr(std::min(end + 1, name.size())));
  if (modifiers.starts_with(':')) modifiers = trim(modifiers.substr(1));
  if (modifiers.find_first_not_of("uk") != std::string_view::npos) {
    throw bad_event(text, "the modifiers are :u for user code and :k for kernel code");
  }
  if (!modifiers.empty() && !is_run_time(event->name)) {
    event->exclude_user = modifiers.find('u') == std::string_view::npos;
    event->exclude_kernel = modifiers.find('k') == std::string_view::npos;
    event->name += fmt::format("{}{}", slashes != 0 ? "" : ":", modifiers);
  }
  return *event;
}

}  // namespace corebusy
