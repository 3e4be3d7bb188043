// Protocol Buffers for any type that has a `members` function, as those of schema.hpp have.
#pragma once

#include <cmath>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/error.hpp"
#include "recording/schema.hpp"

namespace corebusy::protobuf {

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
  if constexpr (std::same_as<T, Retired>) {
    return;
  } else if constexpr (std::same_as<T, std::vector<uint32_t>>) {
    out.add_packed_uint32(field, value.begin(), value.end());
  } else if constexpr (List<T>) {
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

  static void get(protozero::pbf_reader& in, const Retired& /*unused*/) { in.skip(); }

  static void get(protozero::pbf_reader& in, std::vector<uint32_t>& numbers) {
    if (in.wire_type() == pbf_wire_type::varint) return numbers.push_back(in.get_uint32());
    expect(in, pbf_wire_type::length_delimited);
    const auto packed = in.get_packed_uint32();
    if (numbers.empty()) numbers.reserve(packed.size());
    for (const uint32_t number : packed) numbers.push_back(number);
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

// Throws an Error that says what is wrong. Memory stays in proportion to `bytes`.
template <typename Message>
Message decode(std::string_view bytes) {
  Message message;
  try {
    Decoder(32 * bytes.size() + (1 << 20))
        .decode(protozero::pbf_reader(bytes.data(), bytes.size()), message);
  } catch (const protozero::exception&) {
    throw Error("a frame is malformed");
  }
  return message;
}

}  // namespace corebusy::protobuf
