// The verbs of scontrol.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/text.h"
#include "cli/listing/command_line.h"
#include "client/session.h"

namespace bulkhead {

struct VerbCall {
  Session& session;
  const CommandLine& line;
  std::span<const std::string> words;  // after the verb
};

// A keyword may be cut short, down to `shortest` characters, and written in any case.
inline bool abbreviates(std::string_view word, std::string_view keyword, size_t shortest) {
  return word.size() >= shortest && equals_ignoring_case(word, keyword.substr(0, word.size()));
}

Result<> scontrol_show(const VerbCall& call);
Result<> scontrol_update(const VerbCall& call);
// hold, release, requeue and their kin.
Result<> scontrol_act_on_jobs(const VerbCall& call, JobAction action);

// The words after "update". Gives a ChangeJobs or a ChangeNodes.
Result<Request> read_update_request(std::span<const std::string> words, UnixTime now);

}  // namespace bulkhead
