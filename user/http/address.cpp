#include "http/address.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace corebusy {

SocketAddress parse_address(std::string_view text) {
  const std::string lower = lowercase(trim(text));
  const size_t colon = lower.rfind(':');
  const auto port = parse_number<uint16_t>(trim(std::string_view(lower).substr(colon + 1)));
  std::string host(trim(std::string_view(lower).substr(0, colon == std::string::npos ? 0 : colon)));
  if (host.empty() || host == "localhost") host = "127.0.0.1";
  SocketAddress address{};
  const bool is_v6 = host.starts_with('[') && host.ends_with(']');
  const bool is_numeric = is_v6 ? inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(),
                                            &address.v6.sin6_addr) == 1
                                : inet_pton(AF_INET, host.c_str(), &address.v4.sin_addr) == 1;
  if (!port || !is_numeric) {
    throw usage_error(fmt::format(
        "bad address '{}': write it like 127.0.0.1:9847, [::1]:9847 or 0.0.0.0:9847", text));
  }
  address.v4.sin_family = is_v6 ? AF_INET6 : AF_INET;  // both kinds start alike
  address.v4.sin_port = htons(*port);
  return address;
}

std::string address_text(const SocketAddress& address) {
  std::array<char, INET6_ADDRSTRLEN> host{};
  const bool is_v6 = address.any.sa_family == AF_INET6;
  inet_ntop(address.any.sa_family,
            is_v6 ? static_cast<const void*>(&address.v6.sin6_addr) : &address.v4.sin_addr,
            host.data(), host.size());
  return fmt::format("{}{}{}:{}", is_v6 ? "[" : "", host.data(), is_v6 ? "]" : "",
                     ntohs(address.v4.sin_port));
}

}  // namespace corebusy
