// profile.proto, gzipped, as pprof, Pyroscope and Parca read it.
#include <zlib.h>

#include <cmath>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/owned.hpp"
#include "format/escape.hpp"
#include "format/formats.hpp"

namespace corebusy {
namespace {

using protozero::pbf_writer;

// The field numbers of Profile. The smaller messages get theirs from numbers_message().
enum ProfileField : uint32_t {
  SampleTypeField = 1,
  SampleField = 2,
  MappingField = 3,
  LocationField = 4,
  FunctionField = 5,
  StringField = 6,
  TimeField = 9,
  DurationField = 10,
  PeriodTypeField = 11,
  PeriodField = 12,
  CommentField = 13,
  DefaultTypeField = 14,
};

// A message whose fields are numbers, from field 1 on.
std::string numbers_message(std::initializer_list<uint64_t> numbers) {
  std::string bytes;
  pbf_writer out(bytes);
  for (uint32_t field = 1; const uint64_t number : numbers) {
    if (number != 0) out.add_uint64(field, number);
    field++;
  }
  return bytes;
}

std::string gzipped(std::string bytes) {
  constexpr int window_bits_for_gzip = 15 + 16;
  z_stream stream{};
  if (deflateInit2(&stream, 3, Z_DEFLATED, window_bits_for_gzip, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const Owned<z_stream, deflateEnd> deflater(&stream);
  if (bytes.size() > INT32_MAX) throw Error("a pprof file holds at most 2 GiB; use -d or --top");
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  return packed;
}

// Fields may come in any order, so each string, function and location is written at its first use.
class PprofWriter {
 public:
  explicit PprofWriter(const Report& report) : report_(report), out_(bytes_) { text(""); }

  std::string write() && {
    write_header();
    for (const Row& row : report_.rows) {
      const std::string labels = labels_of(row);
      if (!row.label.empty()) {
        write_sample({named_location(row.label)}, StackSums::of(row.usage), event_counts(row.usage),
                     labels);
        continue;
      }
      for (const uint32_t stack : row.stacks) {
        write_sample(locations_of(stack), report_.stacks->sums(stack),
                     report_.stacks->events(stack), labels);
      }
    }
    for (const Mapping& mapping : mappings_by_weight())
      out_.add_message(MappingField, mapping.bytes);
    return std::move(bytes_);
  }

 private:
  struct Mapping {
    std::string bytes;
    bool is_program = false;
    double weight = 0;  // of the samples with a frame in it; a program's only
  };

  uint64_t text(std::string_view raw) {
    const auto [entry, is_new] = strings_.try_emplace(std::string(raw), strings_.size());
    if (is_new) out_.add_string(StringField, printable(raw));
    return entry->second;
  }

  std::string value_type(std::string_view type, std::string_view unit) {
    return numbers_message({text(type), text(unit)});
  }

  void comment(const std::string& sentence) {
    if (!sentence.empty()) out_.add_uint64(CommentField, text(sentence));
  }

  void write_header() {
    const Run& run = report_.run;
    const Usage& total = report_.total.usage;
    const bool counts_time = run.sample_on.empty();
    const std::string weight = counts_time ? "cpu" : run.sample_on;
    const std::string weight_type = value_type(weight, counts_time ? "nanoseconds" : "count");
    out_.add_message(SampleTypeField, value_type("samples", "count"));
    out_.add_message(SampleTypeField, weight_type);
    for (size_t i = 0; i < report_.event_names.size() && i < total.events.size(); i++) {
      const std::string& name = report_.event_names[i];
      if (name == weight || !total.events[i].count()) continue;
      events_.push_back(i);
      out_.add_message(SampleTypeField,
                       value_type(name, is_clock_event(name) ? "nanoseconds" : "count"));
    }
    has_cycles_ = counts_time && total.freq_mhz() && std::ranges::none_of(events_, [&](size_t i) {
                    return report_.event_names[i] == "cycles";
                  });
    if (has_cycles_) out_.add_message(SampleTypeField, value_type("cycles", "count"));
    out_.add_uint64(DefaultTypeField, text(weight));
    out_.add_message(PeriodTypeField, weight_type);
    if (const uint32_t rate = report_.sampling.lowest_rate; counts_time && rate > 0)
      out_.add_uint64(PeriodField, second_ns / rate);
    out_.add_uint64(TimeField, report_.period.unix_time_ns - report_.period.duration_ns);
    out_.add_uint64(DurationField, report_.period.duration_ns);
    comment("corebusy: " + (run.subject.empty() ? "all tasks" : run.subject));
    if (has_cycles_ && total.freq_is_estimate()) comment("The cycles are an estimate.");
    comment(loss_sentence(report_.period.lost));
  }

  // pprof drops a numeric label of 0 unless it has a unit, so the numbers are text.
  std::string labels_of(const Row& row) {
    constexpr uint32_t label_field = 3;
    std::string bytes;
    pbf_writer out(bytes);
    const auto add = [&](std::string_view key, const std::string& value) {
      if (!value.empty()) out.add_message(label_field, numbers_message({text(key), text(value)}));
    };
    const auto id_text = [](int id) { return id >= 0 ? std::to_string(id) : ""; };
    if (!row.label.empty()) return bytes;
    add("pid", id_text(row.key.pid));
    add("tid", id_text(row.key.tid));
    add("process", row.key.pid >= 0 && row.key.tid < 0 ? row.comm : "");
    add("comm", row.key.tid >= 0 ? row.comm : row.key.comm);
    add("cgroup", row.key.cgroup);
    add("cpu", id_text(row.key.cpu));
    return bytes;
  }

  void write_sample(const std::vector<uint64_t>& locations, const StackSums& sums,
                    std::span<const double> events, const std::string& labels) {
    std::vector<int64_t> values{std::llround(sums.samples),
                                std::llround(weight_of(sums, report_.run))};
    for (const size_t event : events_)
      values.push_back(event < events.size() ? std::llround(events[event]) : 0);
    if (has_cycles_) {
      // Time whose own clock is not known counts at the mean.
      const double mhz =
          sums.usage().freq_mhz().value_or(report_.total.usage.freq_mhz().value_or(0));
      values.push_back(std::llround(sums.cpu_ns * mhz / 1000));
    }
    std::string bytes;
    pbf_writer sample(bytes);
    sample.add_packed_uint64(1, locations.begin(), locations.end());
    sample.add_packed_int64(2, values.begin(), values.end());
    out_.add_message(SampleField, bytes + labels);
    credit_program(locations, values[1]);
  }

  void credit_program(const std::vector<uint64_t>& locations, double weight) {
    for (const uint64_t location : locations) {
      const uint64_t id = location_mappings_[location - 1];
      if (id == 0 || !mappings_[id - 1].is_program) continue;
      mappings_[id - 1].weight += weight;
      return;
    }
  }

  // Innermost first. A location is a function together with those inlined into it.
  std::vector<uint64_t> locations_of(uint32_t stack) {
    std::vector<uint32_t> frames;
    for (PackedFrames packed = report_.stacks->frames(stack); !packed.empty();)
      frames.push_back(packed.pop_front());
    if (frames.empty()) return {named_location(std::string(overflow_label))};
    std::vector<uint64_t> locations;
    std::vector<uint32_t> nested;
    for (size_t depth = frames.size(); depth-- > 0;) {
      nested.push_back(frames[depth]);
      if (report_.frames[frames[depth]].inlined && depth > 0) continue;
      uint64_t& id = locations_[nested];
      if (id == 0) id = write_location(nested);
      locations.push_back(id);
      nested.clear();
    }
    return locations;
  }

  uint64_t write_location(const std::vector<uint32_t>& nested) {
    location_mappings_.push_back(mapping_of(report_.frames[nested.back()]));
    std::string bytes = numbers_message({location_mappings_.size(), location_mappings_.back()});
    for (const uint32_t index : nested) {
      const Frame& frame = report_.frames[index];
      const Origin& origin = report_.origins[frame.origin];
      add_line(bytes, function_of(symbol_label(frame), origin), origin.line);
    }
    out_.add_message(LocationField, bytes);
    return location_mappings_.size();
  }

  uint64_t named_location(const std::string& label) {
    location_mappings_.push_back(0);
    std::string bytes = numbers_message({location_mappings_.size()});
    add_line(bytes, function_of(label, {}), 0);
    out_.add_message(LocationField, bytes);
    return location_mappings_.size();
  }

  static void add_line(std::string& location, uint64_t function, uint32_t line) {
    constexpr uint32_t line_field = 4;
    pbf_writer(location).add_message(line_field, numbers_message({function, line}));
  }

  // pprof strips a name of its template arguments if the linkage name is the same, so that is left
  // empty instead.
  uint64_t function_of(const std::string& name, const Origin& origin) {
    const std::array key{text(name), text(origin.linkage_name), text(origin.file)};
    const auto [entry, is_new] = functions_.try_emplace(key, functions_.size() + 1);
    if (is_new)
      out_.add_message(FunctionField, numbers_message({entry->second, key[0], key[1], key[2]}));
    return entry->second;
  }

  // The mapping's four flags say that names, files, lines and inlined functions are present, so
  // that no reader looks them up again.
  uint64_t mapping_of(const Frame& frame) {
    const Origin& origin = report_.origins[frame.origin];
    const std::pair key(text(origin.path.empty() ? frame.dso : origin.path), text(origin.build_id));
    const auto [entry, is_new] = mapping_ids_.try_emplace(key, mappings_.size() + 1);
    if (is_new) {
      mappings_.push_back(
          {numbers_message({entry->second, 0, 0, 0, key.first, key.second, 1, 1, 1, 1}),
           origin.path.starts_with('/') && frame.dso.find(".so") == std::string::npos});
    }
    return entry->second;
  }

  // Readers take the first mapping for the main program.
  const std::vector<Mapping>& mappings_by_weight() {
    std::ranges::stable_sort(mappings_, std::greater{}, [](const Mapping& mapping) {
      return std::pair(mapping.is_program, mapping.weight);
    });
    return mappings_;
  }

  const Report& report_;
  std::string bytes_;
  pbf_writer out_;
  std::vector<size_t> events_;  // those that have a value
  bool has_cycles_ = false;
  std::unordered_map<std::string, uint64_t> strings_;
  std::map<std::array<uint64_t, 3>, uint64_t> functions_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> mapping_ids_;
  std::vector<Mapping> mappings_;
  std::map<std::vector<uint32_t>, uint64_t> locations_;
  std::vector<uint64_t> location_mappings_;  // ids start at 1, and 0 is no mapping
};

std::string render_pprof(const Report& report, const Page& /*page*/) {
  return gzipped(PprofWriter(report).write());
}

}  // namespace

constinit const Format pprof_format{.name = "pprof",
                                    .shape = Format::Shape::Fixed,
                                    .render = render_pprof,
                                    .series = Format::Series::Impossible,
                                    .draws_stacks = true,
                                    .keeps_origins = true,
                                    .other_extension = "pb.gz"};

}  // namespace corebusy
