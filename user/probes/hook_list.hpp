#pragma once

#include <vector>

#include "probes/bpf_calls.hpp"
#include "probes/probe_config.hpp"

namespace corebusy {

struct HookSpec {
  std::string_view name;
  std::vector<const char*> tracepoints;
  bool is_optional = false;  // some kernels or architectures lack these tracepoints
  bpf_prog_type type = BPF_PROG_TYPE_RAW_TRACEPOINT;
};

// The programs that a configuration needs, and no others; those that are slow to verify first.
// Those of one group are attached in turn.
std::vector<std::vector<HookSpec>> hooks_for(const ProbeConfig& config);

// The program that ends a window.
std::string_view edge_hook(const ProbeConfig& config);

struct MapSpec {
  std::string_view name;
  MapShape shape;
};

// Only those that the configuration needs.
std::vector<MapSpec> maps_for(const ProbeConfig& config);

}  // namespace corebusy
