#include "symbols/file_helper.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <optional>
#include <thread>

#include "base/clock.hpp"
#include "symbols/records.hpp"

namespace corebusy {
namespace {

// A job has stalled once the helper process has used no CPU time for max_standstill_ns, or once the
// job is older than max_errand_ns.
constexpr uint64_t max_standstill_ns = 250'000'000;
constexpr uint64_t max_errand_ns = 3'000'000'000;
constexpr int wait_step_ms = 25;
constexpr size_t max_pending_errands = 512;
constexpr ptrdiff_t max_overdue_per_device = 8;
constexpr int max_helper_starts = 8;

// Each message begins with this. The helper is a fork, so it has the job at the same address.
struct Envelope {
  uint64_t number;
  FileHelper::Job job;
};

bool send_errand(int socket, const Envelope& envelope, const Parcel& parcel) {
  return send_parcel(socket, bytes_of(envelope) + parcel.bytes, parcel.files);
}

// Nothing if no message is waiting; a number of 0 if the other side has gone.
std::optional<std::pair<Envelope, Parcel>> receive_errand(int socket, int flags) {
  bool lacks_files = false;
  std::optional<Parcel> parcel = receive_parcel(socket, flags, &lacks_files);
  if (!parcel) return std::nullopt;
  const auto envelope = record_in<Envelope>(parcel->bytes);
  parcel->bytes.erase(0, sizeof envelope);
  return std::pair(envelope, lacks_files ? Parcel() : std::move(*parcel));
}

void serve_errands(int socket) {
  for (;;) {
    auto received = receive_errand(socket, 0);
    if (!received) continue;
    const Envelope envelope = received->first;
    if (envelope.number == 0) return;
    try {
      std::thread([socket, envelope, question = std::move(received->second.bytes)] {
        if (!send_errand(socket, envelope, envelope.job(question)))
          send_errand(socket, envelope, {});
      }).detach();
    } catch (const std::system_error&) {
      send_errand(socket, envelope, {});
    }
  }
}

}  // namespace

bool FileHelper::start() {
  return starts_++ < max_helper_starts && process_.start("corebusy-files", serve_errands);
}

void FileHelper::stop() {
  process_.stop();
  for (auto& [number, errand] : std::exchange(pending_, {})) errand->is_done = true;
}

size_t FileHelper::pending_on(uint64_t device) const {
  return std::ranges::count(pending_, device,
                            [](const auto& entry) { return entry.second->device; });
}

bool FileHelper::accepts(uint64_t device) const {
  return pending_.size() < max_pending_errands &&
         std::ranges::count_if(pending_, [&](const auto& entry) {
           return entry.second->is_overdue && entry.second->device == device;
         }) < max_overdue_per_device;
}

FileHelper::Ticket FileHelper::ask(Job job, std::string_view question, uint64_t device) {
  receive();
  auto errand = std::make_shared<Errand>(Errand{.device = device, .asked_ns = clock_ns()});
  errand->is_done = !accepts(device) || (!process_.is_running() && !start()) ||
                    !send_errand(process_.socket(), {++last_number_, job}, {std::string(question)});
  if (!errand->is_done) pending_.emplace(last_number_, errand);
  return errand;
}

void FileHelper::receive() {
  while (!pending_.empty()) {
    auto received = receive_errand(process_.socket(), MSG_DONTWAIT);
    if (!received) return;
    if (received->first.number == 0) return stop();
    if (const auto entry = pending_.extract(received->first.number)) {
      entry.mapped()->answer = std::move(received->second);
      entry.mapped()->is_done = true;
    }
  }
}

bool FileHelper::wait_for(Errand& errand) {
  for (receive(); !errand.is_done && !errand.is_overdue; receive()) {
    const uint64_t now_ns = clock_ns();
    // A slow disk or a busy machine lets the helper run now and then; a stalled server does not.
    const uint64_t used_ns = process_.cpu_time_ns();
    if (std::exchange(used_cpu_ns_, used_ns) != used_ns) last_progress_ns_ = now_ns;
    errand.is_overdue = now_ns - std::max(errand.asked_ns, last_progress_ns_) > max_standstill_ns ||
                        now_ns - errand.asked_ns > max_errand_ns;
    if (!errand.is_overdue) process_.wait_for_parcel(wait_step_ms);
  }
  return errand.is_done;
}

}  // namespace corebusy
