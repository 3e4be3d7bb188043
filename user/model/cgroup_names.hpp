#pragma once

#include <string>
#include <string_view>

namespace corebusy {

// The container, pod or unit that a cgroup's path names, such as "docker:0123456789ab"; else empty.
std::string short_cgroup_name(std::string_view path);
// For people: the path, but from a container or pod on where it has one, as
// "docker:0123456789ab/init".
std::string cgroup_label(std::string_view path);

}  // namespace corebusy
