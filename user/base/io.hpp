#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace corebusy {

// The whole of a file that the kernel provides. Not for paths that other users control.
std::optional<std::string> read_file(const std::string& path);

// The names in a directory, sorted; none if it cannot be read.
std::vector<std::string> list_directory(const std::string& path);

// Throws an Error that names `destination`.
void write_all(int fd, std::string_view bytes, std::string_view destination);

}  // namespace corebusy
