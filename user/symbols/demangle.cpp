#include "symbols/demangle.hpp"

// Keeps libiberty.h from declaring basename() in a way that C++ rejects.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>
#include <ctime>
#include <string_view>

#include "base/clock.hpp"

// A short name can expand exponentially, and libiberty has no way to give up. Its callback
// interface holds no lock, though, and no heap memory except for a non-ASCII Rust name, so we can
// jump out of it.
namespace corebusy {
namespace {

constexpr size_t max_cxx_mangled_bytes = DEMANGLE_RECURSION_LIMIT / 2;  // libiberty's own limit
constexpr size_t max_demangled_bytes = 4096;
constexpr size_t max_harmless_references = 16;
constexpr uint64_t max_search_ns = 10'000'000;
constexpr int max_timeouts = 20;

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

struct Expansion {
  sigjmp_buf escape;
  std::array<char, max_demangled_bytes> text;
  size_t size;
  int timeouts;
};
thread_local Expansion expansion;

void append_piece(const char* piece, size_t size, void* /*unused*/) {
  if (size > expansion.text.size() - expansion.size) siglongjmp(expansion.escape, 1);
  std::copy_n(piece, size, expansion.text.data() + expansion.size);
  expansion.size += size;
}

void leave_search(int /*signal*/) {
  expansion.timeouts++;
  siglongjmp(expansion.escape, 1);
}

// The demangler can work for ever and print nothing meanwhile: it searches the whole expansion of
// a C++ parameter pack, and counts through the lifetimes of a Rust type that it skips.
bool may_search_long(std::string_view name) {
  const auto has = [&](std::string_view code) { return name.find(code) != std::string_view::npos; };
  if (name.starts_with("_R")) return has("FG") || has("DG");
  // Each back-reference ends in an underscore.
  return std::ranges::count(name, '_') > ptrdiff_t{max_harmless_references} &&
         std::ranges::any_of(std::array{"Dp", "sp", "sZ", "sP"}, has);
}

// Ends the expansion once this thread has spent max_search_ns on it.
class SearchLimit {
 public:
  SearchLimit() {
    struct sigaction action {};
    action.sa_handler = leave_search;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGVTALRM, &action, &previous_action_);
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGVTALRM);
    pthread_sigmask(SIG_UNBLOCK, &alarm, &previous_mask_);
    sigevent event{.sigev_signo = SIGVTALRM, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = gettid();
    has_timer_ = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
  }
  ~SearchLimit() {
    if (has_timer_) timer_delete(timer_);
    pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
    sigaction(SIGVTALRM, &previous_action_, nullptr);
  }
  SearchLimit(const SearchLimit&) = delete;
  SearchLimit& operator=(const SearchLimit&) = delete;

  // 0 lifts the limit.
  [[nodiscard]] bool set(uint64_t ns) const {
    const itimerspec once{.it_value = to_timespec(ns)};
    return has_timer_ && timer_settime(timer_, 0, &once, nullptr) == 0;
  }

 private:
  struct sigaction previous_action_ {};
  sigset_t previous_mask_{};
  timer_t timer_{};
  bool has_timer_ = false;
};

// The limit is lifted before this returns, as a later jump would find no frame to land in.
bool expand(Demangler demangler, const char* name, int options, const SearchLimit* limit) {
  expansion.size = 0;
  volatile bool is_whole = false;
  if (sigsetjmp(expansion.escape, 0) == 0 && (limit == nullptr || limit->set(max_search_ns))) {
    is_whole = demangler(name, options, append_piece, nullptr) != 0;
  }
  return (limit == nullptr || limit->set(0)) && is_whole;
}

std::string expanded(Demangler demangler, const std::string& name, int options) {
  bool is_whole = false;
  if (!may_search_long(name)) {
    is_whole = expand(demangler, name.c_str(), options, nullptr);
  } else if (expansion.timeouts < max_timeouts) {
    const SearchLimit limit;
    is_whole = expand(demangler, name.c_str(), options, &limit);
  }
  return {expansion.text.data(), is_whole ? expansion.size : 0};
}

// Compilers mark copies and parts of a function with ".cold", ".isra.0" or ".llvm.123".
std::string without_suffix(const std::string& symbol) { return symbol.substr(0, symbol.find('.')); }

// Rust's older mangling looks like C++'s, and has dots within.
std::string rust_name(const std::string& symbol) {
  return expanded(rust_demangle_callback, symbol.substr(0, symbol.find(".llvm.")), DMGL_NO_OPTS);
}

}  // namespace

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z") && !symbol.starts_with("_R")) return symbol;
  std::string name = rust_name(symbol);
  // The parameters come last and are not parsed, so a long name can do without its end.
  if (name.empty()) {
    name = expanded(cplus_demangle_v3_callback, symbol.substr(0, max_cxx_mangled_bytes), DMGL_ANSI);
  }
  return name.empty() ? symbol : name;
}

std::string signature_of(const std::string& symbol) {
  if (!symbol.starts_with("_Z") || !rust_name(symbol).empty()) return {};
  return expanded(cplus_demangle_v3_callback, without_suffix(symbol),
                  DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP);
}

}  // namespace corebusy
