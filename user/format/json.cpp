#include <algorithm>
#include <set>

#include "format/cells.hpp"
#include "format/formats.hpp"
#include "format/json_writer.hpp"
#include "format/stacks.hpp"

namespace corebusy {
namespace {

void write_events(JsonWriter& json, const Report& report, const Row& row, const Spread* spread) {
  json.array("events", [&] {
    for (size_t i = 0; const EventRate& event : report.events_of(row)) {
      if (&row != &report.total && !event.supported) continue;
      json.object("", [&] {
        json.text("name", event.name);
        json.number("count", event.count);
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

void write_stacks(JsonWriter& json, const Report& report, const Row& row) {
  json.array("stacks", [&] {
    for (const NamedStack& stack : stacks_of(report, row)) {
      json.object("", [&] {
        json.number("samples", stack.usage->samples);
        json.number("overhead_percent", ratio(stack.usage->cpu_ns, row.context.all_cpu_ns, 100),
                    Style::Share);
        json.array("frames", [&] {
          for (const std::string& frame : stack.frames) json.text("", frame);
        });
      });
    }
  });
}

void write_rows(JsonWriter& json, const Report& report) {
  json.object("total", [&] {
    for (const Column& column : report.columns) {
      if (!column.is_key) json.cell(column, report.total);
    }
    if (report.kind != HandlerRows || report.is_comparison) return;
    for (const Column& column : report.nmi_cpu_columns()) {
      const bool is_new =
          std::ranges::find(report.columns, column.field, &Column::field) == report.columns.end();
      if (!column.is_key && is_new) json.cell(column, report.total);
    }
  });
  const bool has_detail = !report.is_comparison;
  const bool has_events =
      report.kind == TaskRows || (report.kind == CpuRows && report.run.events_chosen);
  json.array("rows", [&] {
    for (const Row& row : report.rows) {
      json.object("", [&] {
        if (row.sample != nullptr) json.text("time", utc_text(row.sample->unix_time_ns, 9));
        for (const Column& column : report.columns) json.cell(column, row);
        if (has_detail && has_events) write_events(json, report, row, nullptr);
        if (has_detail && report.options.histograms) write_histogram(json, row.usage.histogram);
        if (has_detail && report.options.stacks) write_stacks(json, report, row);
      });
    }
  });
}

void write_nmi_detail(JsonWriter& json, const Report& report) {
  const std::vector<Column> columns = report.nmi_cpu_columns();
  json.array("cpus", [&] {
    for (const Row& cpu : report.cpus) {
      if (report.kind == CodeRows && cpu.usage.nmi_count <= 0) continue;
      json.object("", [&] {
        for (const Column& column : columns) {
          if (report.kind != CodeRows || column.is_key || column.field.starts_with("nmi_"))
            json.cell(column, cpu);
        }
      });
    }
  });
  if (report.kind == CodeRows) return;
  json.array("slowest", [&] {
    for (const SlowNmi& nmi : report.period.slow_nmis) {
      json.object("", [&] {
        json.text("time", utc_text(nmi.unix_time_ns, 6));
        json.number("duration_ns", nmi.duration_ns);
        json.number("cpu", nmi.cpu);
        json.text("handler", nmi.handler);
        json.number("pid", nmi.task.pid < 0 ? Figure() : nmi.task.pid);
        json.text("comm", nmi.task.comm);
      });
    }
  });
}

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
  });
}

void write_costs(JsonWriter& json, const Period& period) {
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
  });
}

}  // namespace

std::string render_json(const Report& report) {
  JsonWriter json;
  json.object("", [&] {
    const Period& period = report.period;
    json.number("schema", 1);
    json.text("view", view_names[static_cast<size_t>(report.options.view)]);
    json.array("by", [&] {
      for (const Key key : report.options.by) json.text("", key_names[static_cast<size_t>(key)]);
    });
    json.text("time", utc_text(period.unix_time_ns));
    json.number("elapsed_s", period.elapsed_ns / 1e9, Style::Seconds);
    json.number("duration_s", report.total.context.duration_ns / 1e9, Style::Seconds);
    if (report.is_summary) json.flag("summary", true);
    if (report.is_comparison) json.flag("comparison", true);
    write_sources(json, report);
    write_rows(json, report);
    write_events(json, report, report.total, report.spread ? &*report.spread : nullptr);
    if (report.kind == CodeRows) {
      json.object("sampling", [&] {
        json.text("event", report.run.sample_event);
        json.number("rate_hz", report.run.sample_rate);
        json.number("unresolved_percent",
                    ratio(report.total.usage.unresolved_ns, report.total.usage.cpu_ns, 100),
                    Style::Share);
      });
    }
    if (report.options.view == View::Nmi || report.kind == CodeRows) write_nmi_detail(json, report);
    if (period.command_runs > 0) write_command(json, report);
    write_costs(json, period);
  });
  return std::move(json).line();
}

}  // namespace corebusy
