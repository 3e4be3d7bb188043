#include <set>

#include "format/cells.hpp"
#include "format/formats.hpp"
#include "format/json_writer.hpp"
#include "format/sample_stacks.hpp"
#include "format/stacks.hpp"
#include "report/descriptor.hpp"

namespace corebusy {
namespace {

void write_events(JsonWriter& json, const Report& report, const Row& row, const Spread* spread) {
  json.array("events", [&] {
    for (size_t i = 0; const EventRate& event : report.events_of(row)) {
      if (&row != &report.total && !event.supported) continue;
      json.object("", [&] {
        json.text("name", event.name);
        json.number("count", event.count, event.has_fraction ? Style::Share : Style::Count);
        if (!event.unit.empty()) json.text("unit", event.unit);
        json.number("per_cpu_sec", event.per_cpu_sec, Style::Decimal);
        json.number("running_percent", event.running_percent, Style::Percent);
        if (spread != nullptr) json.number("spread_percent", spread->events[i++], Style::Percent);
        if (&row != &report.total) return;
        json.array("metrics", [&] {
          for (const Metric& metric : event.metrics) {
            json.object("", [&] {
              json.number("value", metric.value, Style::Share);
              json.text("unit", metric.unit);
            });
          }
        });
      });
    }
  });
}

void write_histogram(JsonWriter& json, const Histogram& histogram) {
  json.array("histogram", [&] {
    for (size_t index = 0; index < histogram.counts().size(); index++) {
      if (histogram.counts()[index] == 0) continue;
      json.object("", [&] {
        json.number("from_ns", nmi_bucket_floor(index));
        json.number("to_ns", nmi_bucket_floor(index + 1));
        json.number("count", histogram.counts()[index]);
      });
    }
  });
}

void write_stacks(JsonWriter& json, const Report& report, const Row& row, const Page& page) {
  json.array("stacks", [&] {
    for (const uint32_t stack : heaviest_stacks(report, row)) {
      const StackSums& sums = report.stacks->sums(stack);
      json.object("", [&] {
        json.number("samples", sums.samples);
        json.number("overhead_percent", overhead_percent(sums, row.context), Style::Share);
        json.array("frames", [&] {
          for (const std::string& frame : frame_names(report, stack)) json.text("", frame);
        });
      });
      json.write_if_long(page);
    }
  });
}

void write_rows(JsonWriter& json, const Report& report, const Page& page) {
  json.object("total", [&] {
    for (const Column& column : report.total_columns()) json.cell(column, report.total);
  });
  json.array("rows", [&] {
    for (const Row& row : report.rows) {
      json.object("", [&] {
        if (row.sample != nullptr) json.text("time", utc_text(row.sample->unix_time_ns, 9));
        for (const Column& column : report.columns) json.cell(column, row);
        if (report.is_comparison) return;
        if (report.rows_have_events()) write_events(json, report, row, nullptr);
        if (report.options.histograms) write_histogram(json, row.usage.histogram);
        if (!report.options.stacks) return;
        row.sample != nullptr ? write_sample_stack(json, row)
                              : write_stacks(json, report, row, page);
      });
      json.write_if_long(page);
    }
  });
}

// Writes each kind of section that is for programs.
struct SectionMembers {
  JsonWriter& json;

  void operator()(const RowList& list) const {
    if (list.name.empty()) return;
    json.array(list.name, [&] {
      for (const Row& row : list.rows) {
        if (list.includes != nullptr && !list.includes(row)) continue;
        json.object("", [&] {
          for (const Column& column : list.columns) json.cell(column, row);
        });
      }
    });
  }

  void operator()(const Listing& listing) const {
    json.array(listing.name, [&] {
      for (const std::vector<Cell>& line : listing.lines) {
        json.object("", [&] {
          for (size_t i = 0; i < line.size(); i++)
            json.value(listing.fields[i].name, line[i], listing.fields[i].style);
        });
      }
    });
  }

  void write_culprit(const Culprit& culprit) const {
    json.text("name", culprit.name);
    if (!culprit.cgroup.empty()) json.text("cgroup", culprit.cgroup);
    if (culprit.cpu >= 0) json.number("cpu", culprit.cpu);
    json.number("time_s", culprit.ns / 1e9, Style::Seconds);
    if (culprit.is_estimate()) json.flag("estimate", true);
    if (culprit.is_own) json.flag("own", true);
    if (culprit.period_us == 0) return;
    json.number("quota_us", culprit.quota_us);
    json.number("period_us", culprit.period_us);
  }

  void operator()(const Ledger& ledger) const {
    json.array("causes", [&] {
      for (const Ledger::Entry& entry : ledger.entries) {
        if (!entry.cause) continue;
        json.object("", [&] {
          json.text("cause", cause_names[*entry.cause]);
          json.number("time_s", entry.ns / 1e9, Style::Seconds);
          json.number("percent", entry.percent, Style::Percent);
          if (entry.is_estimate) json.flag("estimate", true);
          json.array("culprits", [&] {
            for (const Culprit& culprit : entry.culprits)
              json.object("", [&] { write_culprit(culprit); });
          });
        });
      }
    });
  }

  void operator()(const Facts& facts) const {
    json.object(facts.name, [&] {
      for (const auto& [name, value, style] : facts.facts) json.value(name, value, style);
    });
  }

  void operator()(const auto& /*for_people*/) const {}
};

void write_sources(JsonWriter& json, const Report& report) {
  json.object("sources", [&] {
    for (const auto& [field, sources] : report.total.usage.sources()) {
      if (sources != 0) {
        json.text(field, source_names(sources));
      } else {
        json.number(field, std::nullopt);
      }
    }
    if (report.options.has(Key::Cgroup)) json.text("cgroup", report.run.cgroup_hierarchy);
  });
  json.object("unavailable", [&] {
    std::set<std::string_view> written{""};
    for (const Note& note : report.period.unavailable) {
      if (written.insert(note.subject).second) json.text(note.subject, note.reason);
    }
  });
}

void write_run(JsonWriter& json, std::string_view name, const Report& report,
               const RunFigures& run) {
  json.object(name, [&] {
    json.number("elapsed_s", run.elapsed_s, Style::Seconds);
    json.number("user_s", run.user_s, Style::Seconds);
    json.number("system_s", run.system_s, Style::Seconds);
    json.number("cpu_time_s", run.cpu_time_s, Style::Seconds);
    json.number("freq_mhz", run.freq_mhz, Style::Mhz);
    json.array("events", [&] {
      for (size_t i = 0; i < run.events.size(); i++) {
        json.object("", [&] {
          json.text("name", report.event_names[i]);
          json.number("count", run.events[i]);
        });
      }
    });
  });
}

void write_command(JsonWriter& json, const Report& report) {
  const Period& period = report.period;
  json.object("command", [&] {
    json.number("runs", period.command_runs);
    json.number("elapsed_s", period.command.elapsed_ns / 1e9 / period.command_runs, Style::Seconds);
    json.number("user_s", period.command.user_ns / 1e9 / period.command_runs, Style::Seconds);
    json.number("system_s", period.command.system_ns / 1e9 / period.command_runs, Style::Seconds);
    if (!report.spread) return;
    json.object("spread_percent", [&] {
      json.number("elapsed_s", report.spread->elapsed, Style::Percent);
      json.number("cpu_time_s", report.spread->cpu_time, Style::Percent);
      json.number("freq_mhz", report.spread->freq, Style::Percent);
    });
    write_run(json, "minimum", report, report.spread->minimum);
    write_run(json, "median", report, report.spread->median);
    json.array("each_run", [&] {
      for (const RunFigures& run : report.spread->runs) write_run(json, "", report, run);
    });
  });
}

void write_side(JsonWriter& json, std::string_view name, const std::string& file,
                const Report& side) {
  json.object(name, [&] {
    json.text("file", file);
    json.text("subject", side.run.subject);
    json.text("time", utc_text(side.period.unix_time_ns));
    json.number("duration_s", side.total.context.duration_ns / 1e9, Style::Seconds);
    write_sources(json, side);
    write_events(json, side, side.total, side.spread ? &*side.spread : nullptr);
    if (side.period.command_runs > 0) write_command(json, side);
  });
}

void write_costs(JsonWriter& json, const Report& report) {
  const Period& period = report.period;
  json.object("overhead", [&] {
    json.number("self_cpu_ns", period.self_cpu_ns);
    json.number("bpf_ns", period.bpf_ns());
    if (period.programs.empty()) return;
    json.array("programs", [&] {
      for (const ProgramCost& program : period.programs) {
        json.object("", [&] {
          json.text("name", program.name);
          json.number("runs", program.cost.calls);
          json.number("time_ns", program.cost.ns);
        });
      }
    });
  });
  json.object("lost", [&] {
    json.number("samples", period.lost.samples);
    json.number("keys", period.lost.keys);
    json.number("reads", period.lost.reads);
    json.number("mappings", period.lost.mappings);
    if (!report.options.descriptor().is_sampled) return;
    json.number("skipped", period.lost.skipped);
    json.number("throttled", period.lost.throttled);
  });
}

std::string render_json(const Report& report, const Page& page) {
  JsonWriter json;
  json.object("", [&] {
    const Period& period = report.period;
    json.number("schema", 1);
    json.text("view", report.options.descriptor().name);
    json.array("by", [&] {
      for (const Key key : report.options.by) json.text("", report.options.name_of(key));
    });
    json.text("time", utc_text(period.unix_time_ns));
    json.number("elapsed_s", period.elapsed_ns / 1e9, Style::Seconds);
    json.number("duration_s", report.total.context.duration_ns / 1e9, Style::Seconds);
    if (report.is_summary) json.flag("summary", true);
    if (report.is_comparison) json.flag("comparison", true);
    write_sources(json, report);
    write_rows(json, report, page);
    write_events(json, report, report.total, report.spread ? &*report.spread : nullptr);
    for (const Section& section : sections_of(report, page.is_first))
      std::visit(SectionMembers{json}, section);
    if (period.command_runs > 0) write_command(json, report);
    if (report.second) {
      write_side(json, "a", report.compared_files[0], report);
      write_side(json, "b", report.compared_files[1], *report.second);
    }
    write_costs(json, report);
  });
  return std::move(json).line();
}

}  // namespace

constinit const Format json_format{.name = "json",
                                   .shape = Format::Shape::Nested,
                                   .render = render_json,
                                   .notes = Format::Notes::InFields,
                                   .own_cost = Format::OwnCost::Always};

}  // namespace corebusy
