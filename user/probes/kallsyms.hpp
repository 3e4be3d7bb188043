#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace corebusy {

// The kernel's functions, from /proc/kallsyms. Reading it takes 45 ms, so it is the last resort.
class Kallsyms {
 public:
  Kallsyms();
  Kallsyms(const Kallsyms&) = delete;
  Kallsyms& operator=(const Kallsyms&) = delete;

  // Such as "do_idle" or "ext4_readdir [ext4]"; empty if there is none.
  [[nodiscard]] std::string name_at(uint64_t address) const;
  // The name under which the compiler left a function, such as "name.constprop.0"; or empty.
  [[nodiscard]] std::string variant_of(std::string_view function) const;

 private:
  struct Symbol {
    uint64_t address;
    std::string_view name;  // empty for data, which only ends the function before it
  };

  std::string text_;
  std::vector<Symbol> symbols_;
};

}  // namespace corebusy
