// Where the time went that tasks wanted and did not get.
#include "report/culprit_list.hpp"
#include "report/descriptor.hpp"
#include "report/finish.hpp"
#include "report/ledger.hpp"

namespace corebusy {
namespace {

class WhyGatherer : public Gatherer {
 public:
  explicit WhyGatherer(const Scope& scope)
      : rows_(scope.run.has_tasks ? task_gatherer(scope) : cpu_gatherer(scope)) {}

  void add(const Window& window, const CpuSums& cpus) override {
    rows_->add(window, cpus);
    for (const Culprit& culprit : window.culprits) culprits_.add(culprit);
  }

  void fill(Report& report, const CpuSums& cpus) const override {
    rows_->fill(report, cpus);
    // A task that never showed up lost nothing, which is not the same as unknown.
    report.total.usage.lost.accounts += 1;
    for (Row& row : report.rows) row.usage.lost.accounts += row.usage.partial ? 0 : 1;
    if (report.options.by_tasks()) {
      std::erase_if(report.rows, [](const Row& row) {
        const LostTime& lost = row.usage.lost;
        return lost.wanted_ns + lost.sleeping_ns + lost.io_wait_ns <= 0;
      });
    }
    report.culprits =
        culprits_.main_ones(report.total.usage, std::max<double>(report.period.command_runs, 1));
  }

 private:
  std::unique_ptr<Gatherer> rows_;
  CulpritList culprits_;
};

void explain_why(Report& report) {
  const Usage& total = report.total.usage;
  if (!total.lost_ns(Steal)) explain_unknown(report, "steal", "too coarse for times under 0.1 s");
  if (!total.lost_ns(SlowClock)) {
    const Note* probe = find_note(report.period.unavailable, Topic::Probe);
    explain_unknown(report, "slow_clock",
                    probe != nullptr ? probe->reason : "the actual or nominal clock is unknown");
  }
  if (!report.run.times_sleep && !report.options.is_for_people())
    explain_unknown(report, "sleeping_s", "it is timed only for a command, -p or -G");
  // The other notes on counters say nothing about lost time.
  if (!report.options.is_for_people()) return;
  std::erase_if(report.period.unavailable, [](const Note& note) {
    return std::ranges::find(role_names, note.subject) != role_names.end() ||
           is_about(note, Topic::Probe);
  });
}

Sections why_sections(const Report& report, bool /*is_first*/) {
  constexpr size_t usual_rows = 10;
  const ViewOptions& options = report.options;
  Sections sections;
  if (options.periodic || report.is_summary || report.period.command_runs > 1)
    sections.emplace_back(Heading{title_of(report, "")});
  sections.emplace_back(Heading{verdict_sentence(report)});
  const Ledger ledger = ledger_of(report);
  sections.emplace_back(ledger);
  if (is_disturbed(report)) sections.emplace_back(Remark{closing_sentences(report, ledger), true});
  const bool wants_rows =
      options.by_chosen || options.top > 0 || !options.columns.empty() || !options.sort.empty();
  if (!wants_rows && !(report.run.subject.empty() && is_disturbed(report))) return sections;
  RowList losers = own_rows(report, true);
  if (!wants_rows && losers.rows.size() > usual_rows) losers.rows = losers.rows.first(usual_rows);
  const size_t hidden = report.rows.size() - losers.rows.size();
  sections.emplace_back(std::move(losers));
  if (hidden > 0)
    sections.emplace_back(
        Remark{std::to_string(hidden) + " more rows lost less time; --top N shows them."});
  return sections;
}

constexpr auto why_keys = std::to_array<NamedKey>({{"process", Key::Process},
                                                   {"thread", Key::Thread},
                                                   {"comm", Key::Comm},
                                                   {"cgroup", Key::Cgroup},
                                                   {"cpu", Key::Cpu}});

RowKind why_row_kind(const ViewOptions& /*options*/, const Run& /*run*/) { return WhyRows; }

std::unique_ptr<Gatherer> why_gatherer(const Scope& scope) {
  return std::make_unique<WhyGatherer>(scope);
}

}  // namespace

constinit const ViewDescriptor why_view{.name = "why",
                                        .keys = why_keys,
                                        .usual_keys = "process",
                                        .takes_one_key = true,
                                        .row_kind = why_row_kind,
                                        .gatherer = why_gatherer,
                                        .weight = "lost_s",
                                        .explain = explain_why,
                                        .sections = why_sections};

}  // namespace corebusy
