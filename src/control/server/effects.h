// Carries out what a committed batch asks for: replies, launches, orders, listings and mail.
#pragma once

#include <functional>
#include <optional>

#include "base/clock.h"
#include "control/server/callers.h"
#include "control/server/completion_log.h"
#include "control/server/mailer.h"
#include "control/server/observations.h"
#include "control/server/script_runner.h"
#include "wire/wide_launch.h"

namespace bulkhead::control::inline server {

class Effects {
 public:
  // Is told of a launch that could not be sent, as if its node had reported the failure.
  using Reporter = std::function<void(Reported)>;

  Effects(EventLoop& loop, const ServerSettings& settings, Term& term, Agents& agents,
          Callers& callers, Observations& observations, ScriptRunner& scripts, Reporter report)
      : loop_(loop),
        settings_(settings),
        term_(term),
        agents_(agents),
        callers_(callers),
        observations_(observations),
        scripts_(scripts),
        report_(std::move(report)) {}

  // Only the Committer calls this.
  void release(Batch& committed);

 private:
  void reply(SendReply& effect);
  void launch(const SendLaunch& effect, std::optional<LaunchWriter>& wide);
  void ask_store(AskStore effect);

  EventLoop& loop_;
  const ServerSettings& settings_;
  Term& term_;
  Agents& agents_;
  Callers& callers_;
  Observations& observations_;
  ScriptRunner& scripts_;
  Reporter report_;
  const UnixTime start_time_ = unix_now();
  size_t reader_load_ = 0;  // requests, and the jobs that they carry
  Mailer mailer_;
  CompletionLog completions_;
  Workers reader_{1};
};

}  // namespace bulkhead::control::inline server
