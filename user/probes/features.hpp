#pragma once

namespace corebusy {

// libbpf is silent otherwise.
void show_libbpf_log(bool show);

// Not under kernel lockdown in confidentiality mode.
bool bpf_can_read_kernel_memory();

}  // namespace corebusy
