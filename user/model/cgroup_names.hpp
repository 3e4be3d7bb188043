#pragma once

#include <string>
#include <string_view>

namespace corebusy {

// The container, pod or unit that a cgroup's path names, such as "docker:0123456789ab"; else empty.
std::string short_cgroup_name(std::string_view path);
// The path for people. The part up to a container or pod becomes its short name, as in
// "docker:0123456789ab/init".
std::string cgroup_label(std::string_view path);
// True if the path ends at a container whose id starts with `text`. A runtime may come first, as in
// "docker:0123" or "containerd://0123".
bool is_container_with_id(std::string_view path, std::string_view text);

}  // namespace corebusy
