#include "format/formats.hpp"

namespace corebusy {

void Page::write_if_long(std::string& text) const {
  constexpr size_t long_text = 8 << 20;
  if (!write || text.size() < long_text) return;
  write(std::string_view(text).substr(0, text.size() - 1));
  text.erase(0, text.size() - 1);
}

const Format& format_of(const ViewOptions& options) {
  return options.format != nullptr ? *options.format : table_format;
}

std::string render(const Report& report, const Page& page) {
  return format_of(report.options).render(report, page);
}

}  // namespace corebusy
