#pragma once

#include "report/tally.hpp"

namespace corebusy {

// Notes how the runs of a repeated command differ.
class Repeats {
 public:
  Repeats(const Run& run, const ViewOptions& options) : current_(run, options) {}

  // Returns the report of the run that the window ends, if it does.
  std::optional<Report> add(const Window& window);
  [[nodiscard]] size_t runs() const { return runs_.size(); }
  // Nothing before the second run has ended.
  [[nodiscard]] std::optional<Spread> spread() const;

 private:
  Tally current_;
  std::vector<RunFigures> runs_;
};

}  // namespace corebusy
