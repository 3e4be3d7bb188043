#pragma once

#include <string>

#include "recording/layout.hpp"
#include "recording/schema.hpp"

namespace corebusy {

// As Protocol Buffers.
std::string encode_entry(const Entry& entry);
// The same as for an entry that holds it, without the copy.
std::string encode_entry(const Window& window);
// Throws an Error that says what is wrong. Memory stays in proportion to `bytes`.
Entry decode_entry(std::string_view bytes, uint32_t version = recording_version);

}  // namespace corebusy
