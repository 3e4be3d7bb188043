#include "format/formats.hpp"

namespace corebusy {

std::string render(const Report& report, std::span<const Note> notes, bool is_first) {
  switch (report.options.format) {
    case Format::Json:
      return render_json(report);
    case Format::Csv:
      return render_csv(report, is_first);
    case Format::Folded:
      return render_folded(report);
    case Format::Svg:
      return render_svg(report);
    case Format::Separated:
      return render_separated(report);
    case Format::Table:
      break;
  }
  return render_table(report, notes, is_first);
}

}  // namespace corebusy
