#include "recording/codec.hpp"

#include <algorithm>
#include <cmath>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/error.hpp"
#include "bpf/shared.h"
#include "model/quantities.hpp"

namespace corebusy {
namespace {

using protozero::pbf_wire_type;

template <typename T>
concept List = !std::same_as<T, std::string> && requires(T list) {
  list.emplace_back();
};
template <typename T>
concept Optional = requires(T maybe) {
  maybe.has_value();
};

template <typename Message>
std::string encode(const Message& message);

// A value that is 0 or empty is left out, unless its presence means something.
template <typename T>
void put(protozero::pbf_writer& out, uint32_t field, const T& value, bool even_if_empty = false) {
  if constexpr (List<T>) {
    for (const auto& element : value) put(out, field, element, true);
  } else if constexpr (Optional<T>) {
    if (value) put(out, field, *value, true);
  } else if constexpr (std::same_as<T, int>) {
    if (value != -1) out.add_sint32(field, value);
  } else if constexpr (std::unsigned_integral<T>) {
    if (value != T{} || even_if_empty) out.add_uint64(field, value);
  } else if constexpr (std::same_as<T, double>) {
    if (value != 0) out.add_double(field, value);
  } else if constexpr (std::same_as<T, std::string>) {
    if (!value.empty() || even_if_empty) out.add_bytes(field, value);
  } else {
    put(out, field, encode(value), even_if_empty);
  }
}

template <typename Message>
std::string encode(const Message& message) {
  std::string bytes;
  protozero::pbf_writer out(bytes);
  uint32_t field = 0;
  std::apply([&](const auto&... member) { (put(out, ++field, member), ...); }, members(message));
  return bytes;
}

class Decoder {
 public:
  explicit Decoder(size_t budget) : budget_(budget) {}

  template <typename Message>
  void decode(protozero::pbf_reader in, Message& message) {
    while (in.next()) {
      uint32_t field = 0;
      const auto read_one = [&](auto&... member) {
        return ((++field == in.tag() && (get(in, member), true)) || ...);
      };
      if (!std::apply(read_one, members(message))) in.skip();
    }
  }

 private:
  static void expect(const protozero::pbf_reader& in, pbf_wire_type type) {
    if (in.wire_type() != type) throw Error("a field has the wrong type");
  }

  template <typename T>
  void get(protozero::pbf_reader& in, T& value) {
    if constexpr (List<T>) {
      if (budget_ < sizeof(value[0])) throw Error("a frame holds too many entries for its size");
      budget_ -= sizeof(value[0]);
      get(in, value.emplace_back());
    } else if constexpr (Optional<T>) {
      get(in, value.emplace());
    } else if constexpr (std::integral<T>) {
      expect(in, pbf_wire_type::varint);
      value =
          std::is_signed_v<T> ? static_cast<T>(in.get_sint32()) : static_cast<T>(in.get_uint64());
    } else if constexpr (std::same_as<T, double>) {
      expect(in, pbf_wire_type::fixed64);
      value = in.get_double();
      if (!(std::abs(value) < 1e20)) throw Error("a number is out of range");
    } else {
      expect(in, pbf_wire_type::length_delimited);
      if constexpr (std::same_as<T, std::string>) {
        value = in.get_bytes();
      } else {
        decode(in.get_message(), value);
      }
    }
  }

  size_t budget_;
};

// What the reports rely on without checking.
void check_references(const Entry& entry) {
  if (entry.run &&
      (entry.run->events.size() > CB_MAX_COUNTERS || entry.run->sensors.size() > CB_MAX_COUNTERS ||
       entry.run->unavailable.size() > 256)) {
    throw Error("it lists too many events");
  }
  if (!entry.window) return;
  const Window& window = *entry.window;
  const auto has_bad_stack = [&](const CodeWindow& code) {
    return code.stack.empty() || code.stack.size() > 2 * CB_STACK_DEPTH + 2 ||
           std::ranges::max(code.stack) >= window.frames.size();
  };
  if (std::ranges::any_of(window.code, has_bad_stack) ||
      std::ranges::any_of(window.samples, has_bad_stack)) {
    throw Error("a stack refers to a frame that is not there");
  }
  for (const CpuWindow& cpu : window.cpus) {
    if (cpu.place.cpu < 0 || cpu.place.cpu >= max_cpus)
      throw Error("a CPU's number is out of range");
  }
}

}  // namespace

std::string encode_entry(const Entry& entry) { return encode(entry); }

std::string encode_entry(const Window& window) {
  constexpr uint32_t window_field = 2;
  std::string bytes;
  protozero::pbf_writer out(bytes);
  put(out, window_field, window, true);
  return bytes;
}

Entry decode_entry(std::string_view bytes) {
  Entry entry;
  try {
    Decoder(32 * bytes.size() + (1 << 20))
        .decode(protozero::pbf_reader(bytes.data(), bytes.size()), entry);
  } catch (const protozero::exception&) {
    throw Error("a frame is malformed");
  }
  check_references(entry);
  return entry;
}

}  // namespace corebusy
