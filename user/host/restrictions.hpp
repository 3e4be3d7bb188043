#pragma once

#include "host/host.hpp"
#include "model/run.hpp"

namespace corebusy {

bool has_capability(int capability);
// Throws an Error that names the capabilities that are missing.
void require_privileges(const Host& host);

// Says how to get them, if they are.
std::optional<Note> kernel_symbols_hidden(const Host& host);
bool is_virtual_machine(const Host& host);
// Under QEMU without KVM an instruction takes no fixed number of cycles.
bool is_emulated();

}  // namespace corebusy
