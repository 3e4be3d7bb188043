#include "format/sample_stacks.hpp"

#include <fmt/format.h>

#include "format/escape.hpp"
#include "report/sample_frames.hpp"

namespace corebusy {

std::string sample_stack_text(const Row& row) {
  std::string text;
  for (const SampleFrame& frame : frames_of_sample(row)) {
    text += fmt::format("{:>20}  {} ({}){}{}{}\n", frame.address, printable(frame.symbol),
                        printable(frame.dso), frame.line.empty() ? "" : " ", printable(frame.line),
                        frame.inlined ? " (inlined)" : "");
  }
  return text + '\n';
}

void write_sample_stack(JsonWriter& json, const Row& row) {
  const auto if_known = [](const std::string& text) { return text.empty() ? Cell() : Cell(text); };
  json.array("stack", [&] {
    for (const SampleFrame& frame : frames_of_sample(row)) {
      json.object("", [&] {
        json.value("address", if_known(frame.address), Style::Text);
        json.text("dso", frame.dso);
        json.text("symbol", frame.symbol);
        json.value("line", if_known(frame.line), Style::Text);
        json.flag("inlined", frame.inlined);
      });
    }
  });
}

}  // namespace corebusy
