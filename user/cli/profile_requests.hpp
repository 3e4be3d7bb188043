#pragma once

#include "cli/options.hpp"
#include "http/metrics_server.hpp"

namespace corebusy {

// Answers /debug/pprof/profile, one request at a time. Each profile is taken by a `corebusy
// profile` of its own, so loading its programs and naming its code hold up no scrape, and its
// memory goes with it.
class ProfileRequests {
 public:
  ProfileRequests(EventLoop& loop, MetricsServer& server, const Options& options);
  ProfileRequests(const ProfileRequests&) = delete;
  ProfileRequests& operator=(const ProfileRequests&) = delete;
  ~ProfileRequests();

 private:
  class Job;

  void take(MetricsServer::Request request);

  EventLoop& loop_;
  const Options& options_;
  std::unique_ptr<Job> job_;
  Alarm clean_up_;
};

}  // namespace corebusy
