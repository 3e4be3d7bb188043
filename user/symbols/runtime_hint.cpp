#include "symbols/runtime_hint.hpp"

#include <array>

#include "symbols/code_file.hpp"

namespace corebusy {
namespace {

struct Runtime {
  std::string_view file_prefix;
  std::string_view hint;
};

constexpr std::string_view node_hint = "run node with --perf-basic-prof";
constexpr std::string_view ruby_hint = "run ruby with --yjit-perf";

// Python is absent: it generates code only under -X perf, and then names it.
constexpr std::array<Runtime, 11> runtimes{{
    {"libjvm.so",
     "run `jcmd PID Compiler.perfmap`, or java with -XX:+UnlockDiagnosticVMOptions "
     "-XX:+DumpPerfMapAtExit"},
    {"libnode.so", node_hint},
    {"node", node_hint},
    {"libcoreclr.so", "set DOTNET_PerfMapEnabled=1"},
    {"mono", "run mono with --jitmap"},
    {"beam.", "run erl with +JPperf true"},
    {"libruby", ruby_hint},
    {"ruby", ruby_hint},
    {"opcache.so", "run php with -d opcache.jit_debug=0x10"},
    {"libluajit", "build LuaJIT with LUAJIT_USE_PERFTOOLS"},
    {"luajit", "build LuaJIT with LUAJIT_USE_PERFTOOLS"},
}};

}  // namespace

std::string_view runtime_hint(const AddressSpace& space) {
  for (const Runtime& runtime : runtimes) {
    for (const Region& region : space.regions()) {
      if (region.file && region.file->dso().starts_with(runtime.file_prefix)) return runtime.hint;
    }
  }
  return "make the runtime write /tmp/perf-PID.map";
}

}  // namespace corebusy
