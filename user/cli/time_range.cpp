#include "cli/time_range.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ctime>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "model/quantities.hpp"

namespace corebusy {
namespace {

using Limit = TimeRange::Limit;

constexpr uint64_t day_ns = 86'400 * second_ns;

Error bad_time(std::string_view text) {
  return usage_error(
      fmt::format("bad time '{}': write it like 7s (from the start), -5m (from the end), 03:12 or "
                  "2027-01-02T03:12:00Z",
                  text));
}

struct ClockTime {
  tm fields{};
  bool has_date = false;
  uint64_t fraction_ns = 0;
  std::optional<long> zone_s;  // east of UTC; nothing for local time

  [[nodiscard]] uint64_t unix_ns(tm day) const {
    std::tie(day.tm_hour, day.tm_min, day.tm_sec) =
        std::tuple(fields.tm_hour, fields.tm_min, fields.tm_sec);
    day.tm_isdst = -1;
    const time_t seconds = zone_s ? timegm(&day) - *zone_s : mktime(&day);
    return std::clamp<time_t>(seconds, 0, 9'000'000'000) * second_ns + fraction_ns;
  }

  // The last Unix time at which clocks showed this time of day, up to `latest_ns`.
  [[nodiscard]] uint64_t last_before(uint64_t latest_ns) const {
    const time_t seconds = latest_ns / second_ns + zone_s.value_or(0);
    tm day{};
    zone_s ? gmtime_r(&seconds, &day) : localtime_r(&seconds, &day);
    if (unix_ns(day) > latest_ns) day.tm_mday--;
    return unix_ns(day);
  }
};

// Nothing if the text starts with neither a date nor a time of day.
std::optional<ClockTime> parse_clock_time(const std::string& text) {
  ClockTime time;
  const char* rest = text.c_str();
  const auto take = [&](const char* format) {
    tm fields = time.fields;
    const char* end = strptime(rest, format, &fields);
    if (end != nullptr) std::tie(time.fields, rest) = std::pair(fields, end);
    return end != nullptr;
  };
  time.has_date = take("%Y-%m-%d");
  if (!take("%H:%M") && !(time.has_date && take("T%H:%M")) && !time.has_date) return std::nullopt;
  if (take(":%S") && *rest == '.') {
    const size_t length = 1 + strspn(rest + 1, "0123456789");
    time.fraction_ns = std::llround(parse_number<double>({rest, length}).value_or(0) * 1e9);
    rest += length;
  }
  if (take(" UTC") || take("%z")) time.zone_s = time.fields.tm_gmtoff;
  tm normal = time.fields;
  timegm(&normal);
  if (*rest != '\0' || (time.has_date && normal.tm_mon != time.fields.tm_mon)) throw bad_time(text);
  return time;
}

uint64_t parse_offset(std::string_view text) {
  const bool is_zero = text.starts_with('0') && text.find_first_not_of("0.smhd") == text.npos;
  return is_zero ? 0 : parse_duration(text).count();
}

// A time of day means its last occurrence in the recording, or else the one nearest to the
// recording.
uint64_t place_time_of_day(const ClockTime& time, Instant start, std::optional<Instant> end) {
  const uint64_t end_ns = end ? end->unix_time_ns : start.unix_time_ns;
  const uint64_t last_ns = time.last_before(end_ns);
  const uint64_t next_ns = time.last_before(last_ns + day_ns * 3 / 2);
  return growth(start.unix_time_ns, last_ns) <= next_ns - end_ns ? last_ns : next_ns;
}

Limit parse_limit(const std::string& text, Instant start, const TimeRange::FindEnd& find_end) {
  if (const std::optional<ClockTime> time = parse_clock_time(text)) {
    return {&Instant::unix_time_ns, time->has_date ? time->unix_ns(time->fields)
                                                   : place_time_of_day(*time, start, find_end())};
  }
  const bool is_from_end = text.starts_with('-');
  uint64_t offset_ns = 0;
  try {
    offset_ns = parse_offset(text.substr(is_from_end || text.starts_with('+') ? 1 : 0));
  } catch (const Error&) {
    throw bad_time(text);
  }
  if (!is_from_end) return {&Instant::elapsed_ns, offset_ns};
  const std::optional<Instant> end = find_end();
  if (!end) {
    throw usage_error(fmt::format(
        "'{}' counts from the end, which is not known in advance in a pipe; give a file", text));
  }
  return {&Instant::elapsed_ns, growth(end->elapsed_ns, offset_ns)};
}

}  // namespace

TimeRange::TimeRange(const std::string& from, const std::string& to, Instant start,
                     const FindEnd& find_end) {
  if (!from.empty()) from_ = parse_limit(std::string(trim(from)), start, find_end);
  if (!to.empty()) to_ = parse_limit(std::string(trim(to)), start, find_end);
  if (!from_ || !to_) return;
  const auto unix_ns = [&](const Limit& limit) {
    return limit.ns - start.*limit.clock + start.unix_time_ns;
  };
  if (unix_ns(*from_) < unix_ns(*to_)) return;
  // --to may have been placed on the day before --from, as when today's 03:15 has not come yet. So
  // it is placed again, within 12 hours of --from.
  const std::optional<ClockTime> time = parse_clock_time(std::string(trim(to)));
  if (time && !time->has_date) to_->ns = time->last_before(unix_ns(*from_) + day_ns / 2);
  if (unix_ns(*from_) >= unix_ns(*to_))
    throw usage_error(
        fmt::format("--from {} is not before --to {}; give an earlier --from", from, to));
}

bool TimeRange::starts_after(Instant instant) const {
  return from_ && instant.*from_->clock <= from_->ns;
}

bool TimeRange::ends_before(Instant instant) const { return to_ && instant.*to_->clock >= to_->ns; }

bool TimeRange::includes(const Window& window) const {
  const uint64_t half_ns = window.duration_ns / 2;
  const Instant middle{growth(window.elapsed_ns, half_ns), growth(window.unix_time_ns, half_ns)};
  return !starts_after(middle) && !ends_before(middle);
}

bool TimeRange::touches(const Window& window) const {
  return !starts_after(end_of(window)) && !ends_before(start_of(window));
}

}  // namespace corebusy
