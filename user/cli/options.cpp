#include "cli/options.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/error.hpp"
#include "base/io.hpp"
#include "base/text.hpp"
#include "cli/arguments.hpp"
#include "cli/help.hpp"
#include "cli/perf_spellings.hpp"
#include "format/formats.hpp"

namespace corebusy {
namespace {

// Adds each option to the commands that take it.
class OptionTable {
 public:
  OptionTable(CLI::App& app, Command command) : app_(app), command_(command) {}

  void taken_by(std::initializer_list<Command> commands) {
    active_ = std::ranges::find(commands, command_) != commands.end();
  }

  void flag(const char* names, bool& value, const char* help) {
    if (active_)
      app_.add_flag_callback(
          names, [&value] { value = true; }, help);
  }
  void each(const char* names, const char* type, const std::string& help,
            const std::function<void(const std::string&)>& take) {
    const auto take_all = [names, take](const CLI::results_t& values) {
      // Most likely a shell variable that is not set.
      if (std::ranges::any_of(values, &std::string::empty)) {
        throw usage_error(fmt::format("{} got an empty value; give one, or leave the option out",
                                      split(names, ",").back()));
      }
      std::ranges::for_each(values, take);
      return true;
    };
    if (active_) app_.add_option(names, take_all, help)->type_name(type)->take_all();
  }
  template <typename Text>
  void text(const char* names, const char* type, Text& value, const std::string& help) {
    each(names, type, help, [&value](const std::string& given) { value = given; });
  }
  void list(const char* names, const char* type, std::vector<std::string>& values,
            const std::string& help) {
    each(names, type, help, [&values](const std::string& given) { values.push_back(given); });
  }
  template <typename Number>
  void number(const char* names, const char* type, Number& value, uint64_t least, uint64_t most,
              const char* help) {
    each(names, type, help, [=, &value](const std::string& given) {
      const auto parsed = parse_number<uint64_t>(trim(given));
      if (!parsed || *parsed < least || *parsed > most) {
        throw usage_error(fmt::format("bad {} '{}': give a whole number from {} to {}",
                                      split(names, ",").back(), given, least, most));
      }
      value = *parsed;
    });
  }

 private:
  CLI::App& app_;
  Command command_;
  bool active_ = false;
};

void add_measuring_options(OptionTable& add, Arguments& typed, Options& options) {
  using enum Command;
  add.taken_by({Stat, Why, Nmi, Profile, Record, Report, Top, Serve});
  add.text("-d,--duration", "T", typed.duration,
           "How long: 250ms, 1.5s, 2m, 1h; a bare number is seconds");
  add.text("-I,--interval", "T", typed.interval,
           options.command == Serve ? "Write the textfile and judge --fail-if every T"
                                    : "Report every T");
  add.number("-n,--count", "N", options.count, 1, 1'000'000'000'000, "Stop after N intervals");
  add.list("-C,--cpu", "LIST", typed.cpus, "Only these CPUs, such as 0-3,8");
  add.taken_by({Stat, Why, Nmi, Profile, Record, Top, Serve});
  add.flag("-a,--all", options.whole_machine, "The whole machine, also while a command runs");
  add.taken_by({Stat, Why, Profile, Record, Top});
  add.list("-p,--pid", "LIST", typed.pids, "Only these processes and their descendants");
  add.list("-G,--cgroup", "PATH", typed.cgroups,
           "Only this cgroup or container, and those below it");
  add.taken_by({Stat, Profile, Record});
  add.list("-t,--tid", "LIST", typed.tids, "Only these threads");
  add.taken_by({Stat, Why, Nmi, Profile, Record});
  add.text("--delay", "T", typed.delay, "Start measuring after T; a bare number is milliseconds");
  add.taken_by({Report});
  add.list("-p,--pid", "LIST", typed.pids, "Only these processes");
  add.list("-G,--cgroup", "PATH", typed.cgroups,
           "Only this cgroup or container, and those below it");
  add.list("--comm", "NAME", options.comms, "Only threads and processes of this name");
  add.text("--from", "T", options.from, "Start here: 7s, -5m from the end, 03:12, or an ISO date");
  add.text("--to", "T", options.to, "End here; as --from");
  add.taken_by({Record});
  add.text("--keep", "T", options.keep, "Record into the directory -o, and keep the last T");
  add.text("--keep-size", "SIZE", options.keep_size, "Likewise, but keep at most SIZE, such as 1G");
  add.taken_by({Stat, Why, Record});
  add.number("-r,--repeat", "N", options.repeat, 1, 100'000,
             "Run the command N times, for the mean and its noise");
  add.number("--warmup", "N", options.warmup, 0, 100'000, "First run it N times, unmeasured");
  add.taken_by({Stat, Profile, Record, Serve});
  add.list("-e,--event", "LIST", typed.events, "Events to count, by perf's names");
  add.taken_by({Profile, Record, Top});
  add.number("-F,--rate", "HZ", options.rate, 1, 100'000,
             "Samples per second on each CPU (default 999; 49 with --keep)");
  add.taken_by({Profile, Record});
  add.text("--sample-on", "EVENT", options.sample_on,
           "Sample on this event or tracepoint instead of time");
  add.taken_by({Profile, Record, Report});
  add.flag("-g,--stacks", options.stacks, "Call stacks");
  add.taken_by({Profile, Record});
  add.flag("--lines", options.lines, "Look up source lines, as -g and --by line do anyway");
  add.taken_by({Profile, Record, Serve});
  add.flag("--no-lines", options.no_lines, "Stacks without source lines and inlined functions");
  add.taken_by({Record});
  add.flag("--samples", options.each_sample, "Also keep each sample");
  add.taken_by({Nmi, Record, Report});
  add.flag("--profiling-cost", options.view.profiling_cost, "What all perf users cost each CPU");
  add.taken_by({Stat, Why, Nmi, Profile, Record, Top, Serve, Check});
  add.list("--counter", "ROLE=EVENT", options.counters,
           "Feed cycles, ref-cycles, tsc, aperf or mperf from another event");
  add.text("--source", "SOURCE", options.source,
           "Take Freq only from aperf, cycles, cycles-time or probe");
  add.text("--btf", "FILE", options.btf, "The kernel's types, if it has no BTF of its own");
  add.taken_by({Stat, Why, Nmi, Profile, Record, Top, Serve});
  add.flag("--self-cost", options.self_cost,
           "Time our BPF programs; this slows all BPF on the machine a little");
  add.number("--max-keys", "N", options.max_keys, 1, 4'000'000,
             "Rows that the kernel holds between two reads");
  add.number("--ready-fd", "N", options.ready_fd, 0, 1'000'000,
             "Write a line to this descriptor once measuring has begun");
}

std::string format_help(Command command) {
  using enum Command;
  const bool has_profiles = command == Profile || command == Record || command == Report;
  std::vector<std::string_view> names;
  for (const Format* format : format_table) {
    if (command == Check && format == &html_format) continue;
    if (has_profiles || !format->draws_stacks) names.push_back(format->name);
  }
  return fmt::format("One of {}; the first is the default", fmt::join(names, ", "));
}

void add_output_options(OptionTable& add, Arguments& typed, Options& options) {
  using enum Command;
  add.taken_by({Stat, Why, Nmi, Profile, Record, Report, Top, Serve});
  add.list("--by", "KEY", typed.by,
           std::string(command_help[static_cast<size_t>(options.command)].keys));
  add.list("--fail-if", "'FIELD OP NUMBER'", typed.thresholds,
           "Exit 3 if it holds for a total, or with any:FIELD for a row");
  add.taken_by({Stat, Why, Nmi, Profile, Record, Report});
  add.flag("--summary", options.summary, "After the intervals, report the whole run");
  add.list("--columns", "LIST", typed.columns, "Fields to show; +FIELD adds to the usual ones");
  add.text("--sort", "FIELD", options.view.sort,
           "Order by this, largest first; FIELD:asc reverses");
  add.taken_by({Stat, Why, Nmi, Profile, Record, Report, Serve});
  add.number("--top", "N", options.view.top, 1, 1'000'000,
             "Keep N rows, and sum the rest in [other]");
  add.taken_by({Stat, Why, Nmi, Profile, Record, Report, Check});
  add.text("--format", "F", typed.format, format_help(options.command));
  add.text("-o,--output", "FILE", options.output,
           "Where to write; - is stdout. Its extension can stand for --format");
  add.taken_by({Stat, Report});
  add.text("-x,--field-separator", "SEP", typed.separator,
           "Event counts in the field order of perf stat -x");
  add.taken_by({Nmi, Report});
  add.flag("--hist", options.view.histograms, "Each handler's latency histogram");
  add.taken_by({Record, Report});
  add.text("--view", "VIEW", typed.view,
           fmt::format(fmt::runtime(options.command == Record
                                        ? "Also print one of {}; --format and --fail-if imply stat"
                                        : "One of {}; profile is the default"),
                       fmt::join(view_names(), ", ")));
  add.taken_by({Report});
  add.text("--compare", "FILE", options.compare,
           "Show this recording beside the first, with the differences");
  add.flag("-D,--dump", typed.dump, "Print each sample");
  add.taken_by({Serve});
  add.list("--columns", "LIST", typed.columns, "Sensors to export too, such as +pkg_watts");
  add.flag("--no-lost-time", options.no_lost_time,
           "Leave out waits, throttling and interrupts, and their cost at each switch");
  add.text("--listen", "ADDR:PORT", options.listen,
           "Where to answer /metrics (default 127.0.0.1:9847)");
  add.flag("--profiles", options.profiles, "Also answer /debug/pprof/profile?seconds=N");
  add.text("--textfile", "FILE", options.textfile, "Replace this file every interval");
  add.taken_by({Check});
  add.flag("--self-test", options.self_test,
           "Run a known load, and check the sources against each other");
  add.taken_by({Stat, Why, Nmi, Profile, Record, Report, Top, Serve, Check});
  add.flag("-v,--verbose", options.verbose, "Show the logs of the BPF verifier and of libbpf");
}

std::string overview() {
  std::string text =
      "corebusy measures CPU frequency, utilisation and NMI overhead with eBPF.\n\n"
      "Usage: corebusy [COMMAND] [OPTIONS] [-- PROGRAM...]\n\nCommands (stat is the default):\n";
  for (const CommandHelp& help : command_help)
    text += fmt::format("  {:9}{}\n", help.name, help.summary);
  return fmt::format("{}\nExamples:\n{}\n\n`corebusy COMMAND --help` lists its options.\n", text,
                     command_help[0].examples);
}

OptionUse use_of(const CLI::App& app, const std::string& name) {
  const CLI::Option* option = app.get_option_no_throw(name);
  if (option == nullptr) return OptionUse::Unknown;
  return option->get_items_expected_max() == 0 ? OptionUse::Flag : OptionUse::TakesValue;
}

// Takes the command's name off `words`, and returns its index.
size_t take_command(std::vector<std::string>& words) {
  if (words.empty() || words[0].starts_with('-')) return 0;
  const size_t index =
      std::ranges::find(command_help, lowercase(trim(words[0])), &CommandHelp::name) -
      command_help.begin();
  if (index == command_help.size()) {
    throw usage_error(fmt::format(
        "unknown command '{0}'; see `corebusy --help`, or to measure it: corebusy -- {0}",
        words[0]));
  }
  words.erase(words.begin());
  return index;
}

void take_operands(std::vector<std::string> operands, Options& options, std::string_view command) {
  const bool wraps = options.command <= Command::Record;
  if (options.command == Command::Report)
    std::ranges::move(std::exchange(options.wrapped, {}), std::back_inserter(operands));
  if (options.command == Command::Report && !operands.empty() &&
      (operands[0] == "-" || !operands[0].starts_with('-'))) {
    options.input = operands[0];
    operands.erase(operands.begin());
  }
  if (!wraps && !options.wrapped.empty())
    throw usage_error(fmt::format("{} does not run a program; leave out --", command));
  if (operands.empty()) return;
  std::string hint = wraps ? "it is no program that can be run; " : "";
  if (options.command == Command::Record) hint += "name the file with -o, or ";
  if (options.command == Command::Report) hint = "name a second recording with --compare, or ";
  if (std::ranges::find(command_help, operands[0], &CommandHelp::name) != command_help.end())
    hint = "put the command before its options, or ";
  throw usage_error(fmt::format("{} does not take '{}'; {}see `corebusy {} --help`", command,
                                operands[0], operands[0].starts_with('-') ? "" : hint, command));
}

}  // namespace

std::optional<Options> parse_options(std::span<char*> arguments) {
  const auto print = [](const std::string& text) {
    write_all(STDOUT_FILENO, text, "standard output");
    return std::nullopt;
  };
  Options options;
  const auto divider = std::ranges::find(arguments, std::string_view("--"));
  std::vector<std::string> words(arguments.begin(), divider);
  if (divider != arguments.end()) {
    options.wrapped.assign(divider + 1, arguments.end());
    if (options.wrapped.empty()) throw usage_error("give a program to run after --");
  }
  translate_perf_command(words);
  const std::string first = words.empty() ? "" : words[0];
  if (first == "--version" || first == "-V") return print("corebusy " COREBUSY_VERSION "\n");
  if (first == "help" && words.size() == 2) words = {words[1], "--help"};
  if (first == "--help" || first == "-h" || (first == "help" && words.size() == 1))
    return print(overview());

  const size_t index = take_command(words);
  const CommandHelp& help = command_help[index];
  options.command = static_cast<Command>(index);
  CLI::App app(std::string(help.summary), fmt::format("corebusy {}", help.name));
  app.allow_extras();
  Arguments typed;
  OptionTable table(app, options.command);
  add_measuring_options(table, typed, options);
  add_output_options(table, typed, options);
  translate_perf_options(words, std::bind_front(use_of, std::cref(app)), options);
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    app.get_formatter()->label("OPTIONS", options.command <= Command::Record
                                              ? "OPTIONS] [-- PROGRAM..."
                                          : options.command == Command::Report ? "OPTIONS] [FILE"
                                                                               : "OPTIONS");
    return print(fmt::format("{}Examples:\n{}\n", app.help(), help.examples));
  } catch (const CLI::ParseError& error) {
    throw usage_error(fmt::format("{}; see `corebusy {} --help`", error.what(), help.name));
  }
  take_operands(app.remaining(), options, help.name);
  apply_arguments(typed, options);
  return options;
}

}  // namespace corebusy
