// One page that needs no other file: the run's description, its timeline, and scripts to draw it.
#include <fmt/format.h>

#include "format/escape.hpp"
#include "format/formats.hpp"
#include "format/page_data.hpp"
#include "report/sections.hpp"

namespace corebusy {
namespace {

// The build makes this template from the files in page/ and the chart library.
constexpr unsigned char page_template[] = {
#include "page.html.inc"
};

std::string machine_text(const Machine& machine) {
  std::vector<std::string> parts{machine.hostname, machine.cpu_model, machine.architecture,
                                 machine.kernel.empty() ? "" : "Linux " + machine.kernel};
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string sources_text(const Report& report, const Timeline& timeline) {
  const Run& run = report.run;
  std::vector<std::string> parts{sources_sentence(timeline.total(), true)};
  if (!run.sample_event.empty()) {
    const std::vector<std::string>& events = report.sampling.events;
    parts.push_back(fmt::format(
        "samples of {}", fmt::join(events.empty() ? std::vector{run.sample_event} : events, "+")));
    if (report.sampling.lowest_rate > 0)
      parts.back() += fmt::format(" at {} Hz", report.sampling.lowest_rate);
  }
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string paragraph(std::string_view id, std::string_view text) {
  return text.empty() ? "" : fmt::format("<p class=\"{}\">{}</p>\n", id, xml_text(text));
}

std::string render_html(const Report& report, const Page& page) {
  const std::string title = xml_text(title_of(report, report.run.subject));
  std::string notes;
  for (const std::string& sentence : unavailable_sentences(report, page.notes))
    notes += paragraph("note", sentence);
  notes += paragraph("note", loss_sentence(report.period.lost));
  notes += paragraph("note", own_cost_sentence(report.period));
  const std::map<std::string_view, std::string> parts{
      {"title", title},
      {"description", paragraph("machine", machine_text(report.run.machine)) +
                          paragraph("sources", sources_text(report, *page.timeline))},
      {"notes", notes},
      {"data", page_data(report.run, *page.timeline)}};

  // In one pass, so that a name which looks like a slot is never taken for one.
  constexpr std::string_view opener = "<!--slot ";
  constexpr std::string_view closer = "-->";
  std::string_view rest(reinterpret_cast<const char*>(page_template), sizeof(page_template));
  std::string html;
  for (size_t slot = 0; (slot = rest.find(opener)) != std::string_view::npos;) {
    const size_t name = slot + opener.size();
    const size_t end = rest.find(closer, name);
    html.append(rest.substr(0, slot)).append(parts.at(rest.substr(name, end - name)));
    rest.remove_prefix(end + closer.size());
  }
  return html.append(rest);
}

}  // namespace

constinit const Format html_format{.name = "html",
                                   .shape = Format::Shape::Nested,
                                   .render = render_html,
                                   .notes = Format::Notes::InSentences,
                                   .own_cost = Format::OwnCost::Always,
                                   .series = Format::Series::Impossible};

}  // namespace corebusy
