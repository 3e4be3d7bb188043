#include "format/findings.hpp"

#include <fmt/format.h>

#include "format/escape.hpp"
#include "format/formats.hpp"
#include "format/grid.hpp"
#include "format/json_writer.hpp"
#include "format/reasons.hpp"

namespace corebusy {
namespace {

constexpr std::array finding_fields{"subject", "status", "source", "detail", "remedy"};

std::array<std::string, finding_fields.size()> texts_of(const Finding& finding) {
  constexpr std::array statuses{"available", "unavailable", "passed", "failed"};
  return {finding.subject, statuses[static_cast<size_t>(finding.status)], finding.source,
          finding.detail, finding.remedy};
}

// What works comes first, then what does not, gathered under each reason or remedy.
std::string findings_table(std::span<const Finding> findings) {
  Grid grid("llll");
  grid.add({"What", "Status", "Source"});
  std::string remarks;
  std::vector<SharedReason> missing;
  for (const Finding& finding : findings) {
    const std::string why = finding.detail + (finding.remedy.empty() ? "" : "; " + finding.remedy);
    if (finding.status != Finding::Status::Unavailable) {
      const auto texts = texts_of(finding);
      const bool is_brief = finding.detail.size() <= 36 && finding.remedy.empty();
      grid.add({texts[0], texts[1], printable(finding.source),
                is_brief ? printable(finding.detail) : ""});
      if (!is_brief) remarks += wrapped(printable(fmt::format("- {}: {}", finding.subject, why)));
      continue;
    }
    gather(missing, finding.subject + (finding.source.empty() ? "" : " from " + finding.source),
           why);
  }
  std::string text = grid.text() + (remarks.empty() ? "" : "\n") + remarks +
                     (missing.empty() ? "" : "\nUnavailable:\n");
  for (const auto& [why, subjects] : missing)
    text += wrapped(printable(fmt::format("- {}: {}", fmt::join(subjects, ", "), why)));
  return text;
}

std::string findings_json(std::span<const Finding> findings) {
  JsonWriter json;
  json.object("", [&] {
    json.number("schema", 1);
    json.text("view", "check");
    json.object("sources", [&] {
      for (const Finding& finding : findings) {
        if (finding.status == Finding::Status::Available)
          json.text(finding.subject, finding.source);
      }
    });
    json.object("unavailable", [&] {
      for (const Finding& finding : findings) {
        if (finding.status == Finding::Status::Unavailable && finding.source.empty())
          json.text(finding.subject, finding.detail);
      }
    });
    json.array("rows", [&] {
      for (const Finding& finding : findings) {
        json.object("", [&] {
          for (size_t i = 0; const std::string& text : texts_of(finding))
            json.text(finding_fields[i++], text);
        });
      }
    });
  });
  return std::move(json).line();
}

}  // namespace

std::string render_findings(std::span<const Finding> findings, const Format* format) {
  if (format == &json_format) return findings_json(findings);
  if (format != &csv_format) return findings_table(findings);
  std::string csv = fmt::format("{}\n", fmt::join(finding_fields, ","));
  for (const Finding& finding : findings) {
    auto texts = texts_of(finding);
    for (std::string& text : texts) text = csv_field(text);
    csv += fmt::format("{}\n", fmt::join(texts, ","));
  }
  return csv;
}

}  // namespace corebusy
