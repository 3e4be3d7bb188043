#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "model/run.hpp"

namespace corebusy {

// The subjects of notes that code acts on. Other subjects, such as events' names, are plain text.
enum class Topic { Probe, Nmi, KernelSymbols, Multiplexing, SideBand, JitNames, LostTime };

// JSON and recordings hold these names, so they never change.
constexpr std::string_view subject_of(Topic topic) {
  constexpr auto subjects = std::to_array<std::string_view>(
      {"probe", "nmi", "kernel symbols", "multiplexing", "side-band", "JIT names", "lost time"});
  return subjects[static_cast<size_t>(topic)];
}

inline Note note_on(Topic topic, std::string reason) {
  return {std::string(subject_of(topic)), std::move(reason)};
}

inline bool is_about(const Note& note, Topic topic) { return note.subject == subject_of(topic); }

// Null if there is none.
inline const Note* find_note(std::span<const Note> notes, std::string_view subject) {
  const auto found = std::ranges::find(notes, subject, &Note::subject);
  return found == notes.end() ? nullptr : &*found;
}

inline const Note* find_note(std::span<const Note> notes, Topic topic) {
  return find_note(notes, subject_of(topic));
}

}  // namespace corebusy
