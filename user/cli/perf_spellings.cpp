#include "cli/perf_spellings.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <deque>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/help.hpp"

namespace corebusy {
namespace {

using Words = std::vector<std::string>;

// An option of perf's and our equivalent. It applies in the commands that have the option `ours`.
struct Spelling {
  std::string_view perfs;  // perf's names for the option, with spaces between
  std::string_view ours;
  std::string_view value{};  // "{}" stands for the value that perf's option takes
};

constexpr auto spellings = std::to_array<Spelling>({
    {"-A --no-aggr", "--by", "cpu"},
    {"--per-core", "--by", "core"},
    {"--per-socket", "--by", "socket"},
    {"--per-node", "--by", "node"},
    {"--per-thread", "--by", "thread"},
    {"--all-cpus", "--all"},
    {"--interval-print", "--interval", "{}ms"},
    {"--interval-count", "--count", "{}"},
    {"--timeout", "--duration", "{}ms"},
    {"-D", "--delay", "{}"},
    {"--freq", "--rate", "{}"},
    {"-j --json --json-output", "--format", "json"},
    {"--csv", "--format", "csv"},
    {"--stdio", "--format", "table"},
    {"--log-fd", "--output", "/dev/fd/{}"},
});

// Options of perf's that have no equivalent, each with the closest alternative.
constexpr auto nearest_ways = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"-u --uid",
     "give the user's processes, as in -p \"$(pgrep -d, -u USER)\", or their login sessions, as "
     "in -G /user.slice/user-UID.slice"},
    {"-t --tid", "stat, profile and record take it; elsewhere, give the thread's process with -p"},
    {"--per-die", "use --by socket, or --by core, whose rows name their die in JSON and CSV"},
    {"--append", "use -o - and the shell's >>"},
    {"--no-inherit", "descendants always count; --by process gives each a row"},
    {"--all-user --all-kernel", "end each event's name with :u or :k"},
    {"--pre --post", "run those commands before or after corebusy"},
});

bool is_among(std::string_view name, std::string_view names) {
  return std::ranges::count(split(names, " "), name) > 0;
}

bool is_command(std::string_view word) {
  return std::ranges::count(command_help, word, &CommandHelp::name) > 0;
}

// Only an executable starts a wrapped command, so that a stray word, such as a file meant for -o,
// is a usage error and not a failed run.
bool is_program(const std::string& word) {
  const auto is_executable = [](const std::string& path) {
    struct stat info {};
    return stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) && (info.st_mode & 0111) != 0;
  };
  if (word.find('/') != std::string::npos) return is_executable(word);
  const char* folders = secure_getenv("PATH");
  return std::ranges::any_of(
      split(folders != nullptr ? folders : "/bin:/usr/bin", ":"),
      [&](std::string_view folder) { return is_executable(fmt::format("{}/{}", folder, word)); });
}

class Translator {
 public:
  Translator(const Words& words, const OptionLookup& use_of, Options& options)
      : left_(words.begin(), words.end()), use_of_(use_of), options_(options) {}

  Words run() && {
    while (!left_.empty()) {
      const std::string word = left_.front();
      const bool is_option = word.size() > 1 && word.starts_with('-');
      if (!is_option && wraps() && !is_command(word) && is_program(word)) {
        take_program();
        break;
      }
      left_.pop_front();
      if (!is_option) {
        done_.push_back(word);
      } else if (word.starts_with("--")) {
        const size_t equals = word.find('=');
        if (equals != std::string::npos) attached_ = word.substr(equals + 1);
        take_option(word.substr(0, equals));
        if (attached_) throw usage_error(fmt::format("{} takes no value", word.substr(0, equals)));
      } else {
        take_letters(word);
      }
    }
    return std::move(done_);
  }

 private:
  [[nodiscard]] bool wraps() const { return options_.command <= Command::Record; }
  [[nodiscard]] bool has(std::string_view name) const {
    return use_of_(std::string(name)) != OptionUse::Unknown;
  }

  void take_program() {
    if (!options_.wrapped.empty()) left_.emplace_back("--");
    options_.wrapped.insert(options_.wrapped.begin(), left_.begin(), left_.end());
  }

  // "-ag" is two options, and "-F99" one with its value.
  void take_letters(const std::string& word) {
    if (word.size() > 2) attached_ = word.substr(2);
    take_option(word.substr(0, 2));
    if (attached_) left_.push_front("-" + *std::exchange(attached_, {}));
  }

  std::string take_value(std::string_view name) {
    if (attached_) return std::exchange(attached_, {}).value_or("");
    if (left_.empty()) throw usage_error(fmt::format("{} needs a value; see --help", name));
    std::string value = std::move(left_.front());
    left_.pop_front();
    return value;
  }

  void take_option(const std::string& name) {
    const OptionUse use = use_of_(name);
    if (use == OptionUse::Flag) return done_.push_back(name);
    if (use == OptionUse::TakesValue) return add(name, take_value(name));
    if (take_spelling(name) || take_special(name)) return;
    for (const auto& [names, way] : nearest_ways) {
      if (is_among(name, names))
        throw usage_error(fmt::format("there is no {} here; {}", name, way));
    }
    attached_.reset();
    done_.push_back(name);  // for the parser to refuse
  }

  bool take_spelling(const std::string& name) {
    const auto* found = std::ranges::find_if(spellings, [&](const Spelling& spelling) {
      return is_among(name, spelling.perfs) && has(spelling.ours);
    });
    if (found == spellings.end()) return false;
    done_.emplace_back(found->ours);
    if (found->value.empty()) return true;
    const bool takes_value = found->value.find("{}") != std::string_view::npos;
    const std::string given = takes_value ? take_value(name) : "";
    done_.push_back(fmt::format(fmt::runtime(found->value), trim(given)));
    return true;
  }

  bool take_special(const std::string& name) {
    const bool reports = options_.command == Command::Report;
    if (is_among(name, "-i --input") && reports) {
      const std::string file = take_value(name);
      done_.push_back(file.size() > 1 && file.starts_with('-') ? "./" + file : file);
    } else if (name == "-s" && (reports || options_.command == Command::Top)) {
      add("--by", take_value(name));
    } else if (name == "--call-graph" && has("--stacks")) {
      take_call_graph(lowercase(trim(take_value(name))));
    } else if (name == "--for-each-cgroup" && has("--cgroup")) {
      take_cgroups(take_value(name));
    } else {
      return false;
    }
    return true;
  }

  void take_call_graph(const std::string& method) {
    if (!is_among(method.substr(0, method.find(',')), "fp dwarf"))
      throw usage_error(fmt::format("there is no --call-graph {}; use -g for stacks", method));
    done_.emplace_back("--stacks");
  }

  void take_cgroups(const std::string& list) {
    if (trim(list) == ".*") return add("--by", "cgroup");
    // Here perf shows a path without its first slash.
    if (list.find_first_of(",*^$|") == std::string::npos)
      return add("--cgroup", list.substr(list.size() > 1 && list.starts_with('/') ? 1 : 0));
    throw usage_error(
        "--for-each-cgroup takes one cgroup, or '.*' for all; for several, give their parent with "
        "-G, and tell them apart with --by cgroup");
  }

  void add(const std::string& name, const std::string& value) {
    done_.insert(done_.end(), {name, value});
  }

  std::deque<std::string> left_;
  std::optional<std::string> attached_;  // what follows the option's name in the same word
  Words done_;
  const OptionLookup& use_of_;
  Options& options_;
};

// As in perf, the recordings default to the one that `record` moved aside, and the latest.
Words diff_as_report(Words words) {
  const auto options = std::find_if(words.begin() + 1, words.end(),
                                    [](const std::string& word) { return word.starts_with('-'); });
  Words files(words.begin() + 1, options);
  const std::string latest = Options().input;
  if (files.empty()) files.push_back(latest + ".old");
  if (files.size() == 1) files.push_back(latest);
  if (files.size() > 2) throw usage_error("diff compares two recordings; give at most two");
  Words report{"report", files[0], "--compare", files[1]};
  report.insert(report.end(), options, words.end());
  return report;
}

}  // namespace

void translate_perf_command(std::vector<std::string>& words) {
  if (words.empty()) return;
  const std::string name = lowercase(trim(words[0]));
  if (name == "version") words[0] = "--version";
  if (name == "list") words[0] = "check";
  if (name == "diff") words = diff_as_report(std::move(words));
  if (name == "script") {
    words[0] = "--dump";
    words.insert(words.begin(), "report");
  }
  // Only a path implies `stat`. A bare word could be a mistyped command, and must never run as root
  // by accident.
  if (!name.starts_with('-') && name.find('/') != std::string::npos)
    words.insert(words.begin(), "stat");
}

void translate_perf_options(std::vector<std::string>& words, const OptionLookup& use_of,
                            Options& options) {
  words = Translator(words, use_of, options).run();
}

}  // namespace corebusy
