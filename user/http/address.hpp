#pragma once

#include <netinet/in.h>

#include <string>

namespace corebusy {

union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;
};

// Throws a usage Error that shows the right form.
SocketAddress parse_address(std::string_view text);
std::string address_text(const SocketAddress& address);

}  // namespace corebusy
