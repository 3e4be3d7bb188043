#pragma once

#include "host/host.hpp"
#include "model/run.hpp"

namespace corebusy {

bool has_capability(int capability);
// Throws an Error that names the capabilities that are missing.
void require_privileges(const Host& host);

// Nothing if the names of the kernel's symbols may be shown; else a note on how to get them.
std::optional<Note> kernel_symbols_hidden(const Host& host);
bool is_virtual_machine(const Host& host);
// Under QEMU without KVM an instruction takes no fixed number of cycles.
bool is_emulated();
bool is_hyper_v();

// Samples per second on each CPU.
std::optional<uint32_t> sample_rate_limit(const Host& host);
Note lowered_rate_note(uint32_t wanted, uint32_t limit);

}  // namespace corebusy
