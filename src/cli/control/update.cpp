#include <algorithm>

#include "base/clock.h"
#include "base/hostlist.h"
#include "base/time_spec.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/control/verbs.h"
#include "cli/listing/queries.h"
#include "cli/listing/selection.h"

namespace bulkhead {
namespace {

struct Assignment {
  std::string key;
  std::string value;
};

// "Key+=5" is read as "Key=+5".
Result<Assignment> parse_assignment(const std::string& word) {
  const size_t equals = word.find('=');
  if (equals == std::string::npos || equals == 0) return fail("Invalid input: {}", word);
  Assignment parsed{word.substr(0, equals), word.substr(equals + 1)};
  if (equals_ignoring_case(parsed.key, "TimeLimit+") ||
      equals_ignoring_case(parsed.key, "TimeLimit-")) {
    parsed.value.insert(0, 1, parsed.key.back());
    parsed.key.pop_back();
  }
  return parsed;
}

Failure unsupported_key(const Assignment& assignment) {
  return fail("Update of this parameter is not supported: {}={}", assignment.key, assignment.value);
}

bool set_time_limit(JobEdits& edits, const std::string& value, UnixTime /*now*/) {
  const bool is_relative = value.starts_with('+') || value.starts_with('-');
  const auto minutes = parse_minutes(std::string_view(value).substr(is_relative ? 1 : 0));
  if (!minutes || (is_relative && *minutes == kInfiniteMinutes)) return false;
  if (is_relative) {
    edits.added_minutes = static_cast<int32_t>(*minutes) * (value[0] == '-' ? -1 : 1);
  } else {
    edits.time_limit_minutes = *minutes == 0 ? kNoTimeLimit : *minutes;
  }
  return true;
}

bool set_begin_time(JobEdits& edits, const std::string& value, UnixTime now) {
  edits.begin_time = parse_time_spec(value, now, false);
  return edits.begin_time.has_value();
}

bool set_requeue(JobEdits& edits, const std::string& value, UnixTime /*now*/) {
  edits.requeue = value == "1";
  return value == "0" || value == "1";
}

template <std::optional<std::string> JobEdits::*text>
bool set_text(JobEdits& edits, const std::string& value, UnixTime /*now*/) {
  edits.*text = value;
  return true;
}

template <class Number, std::optional<Number> JobEdits::*number>
bool set_number(JobEdits& edits, const std::string& value, UnixTime /*now*/) {
  edits.*number = parse_number<Number>(value);
  return (edits.*number).has_value();
}

struct JobKey {
  std::string_view name;
  size_t shortest;
  bool (*set)(JobEdits&, const std::string& value, UnixTime now);
};

constexpr JobKey kJobKeys[] = {
    {"ArrayTaskThrottle", 10, set_number<uint32_t, &JobEdits::array_throttle>},
    {"Comment", 3, set_text<&JobEdits::comment>},
    {"Dependency", 3, set_text<&JobEdits::dependency>},
    {"EligibleTime", 2, set_begin_time},
    {"JobName", 4, set_text<&JobEdits::name>},
    {"Name", 2, set_text<&JobEdits::name>},
    {"Nice", 2, set_number<int32_t, &JobEdits::nice>},
    {"Partition", 2, set_text<&JobEdits::partition>},
    {"Requeue", 4, set_requeue},
    {"StartTime", 5, set_begin_time},
    {"TimeLimit", 5, set_time_limit},
};

bool is_job_id_key(const Assignment& assignment) { return abbreviates(assignment.key, "JobId", 3); }
bool is_node_key(const Assignment& assignment) {
  return abbreviates(assignment.key, "NodeName", 4) || abbreviates(assignment.key, "Nodes", 5);
}

// A change applies to whole jobs, so an id with a step would do more than it says.
Result<std::vector<JobSelector>> parse_whole_jobs(std::string_view text) {
  BH_LET(std::vector<JobSelector> jobs, parse_job_selectors(text));
  if (jobs.empty()) return fail("No job id was given");
  for (const JobSelector& job : jobs) {
    if (job.step) return fail("Invalid job id: {} is a step", to_string(job));
  }
  return jobs;
}

Result<Request> read_job_update(const std::vector<Assignment>& assignments, UnixTime now) {
  ChangeJobs request;
  bool edits_something = false;
  for (const Assignment& assignment : assignments) {
    if (is_job_id_key(assignment)) {
      BH_LET(request.jobs, parse_whole_jobs(assignment.value));
      continue;
    }
    const JobKey* key = std::find_if(
        std::begin(kJobKeys), std::end(kJobKeys),
        [&](const JobKey& k) { return abbreviates(assignment.key, k.name, k.shortest); });
    if (key == std::end(kJobKeys)) return unsupported_key(assignment);
    if (!key->set(request.edits, assignment.value, now)) {
      return fail("Invalid {} value: {}", key->name, assignment.value);
    }
    edits_something = true;
  }
  if (!edits_something) return fail("No changes specified");
  return request;
}

Result<Request> read_node_update(const std::vector<Assignment>& assignments) {
  ChangeNodes request;
  std::string state;
  for (const Assignment& assignment : assignments) {
    if (is_node_key(assignment)) {
      BH_LET(request.nodes, expand_hostlist(assignment.value));
    } else if (abbreviates(assignment.key, "State", 1)) {
      state = to_upper(assignment.value);
    } else if (abbreviates(assignment.key, "Reason", 1)) {
      request.reason = assignment.value;
    } else {
      return unsupported_key(assignment);
    }
  }
  if (request.nodes.empty()) return fail("NodeName= names no node");
  request.drain = state == "DRAIN";
  if (!request.drain && state != "RESUME" && state != "UNDRAIN" && state != "IDLE") {
    return fail("A node's update needs State=DRAIN or State=RESUME; others are not supported");
  }
  if (request.drain && trim(request.reason).empty()) {
    return fail("You must specify a reason when DOWNING or DRAINING a node. Request denied");
  }
  return request;
}

Result<> send_change(Session& session, const Request& request) {
  const Answer<Changed> changed = session.ask<Changed>(request);
  if (!changed) return report_refusal("", changed.error());
  const std::string_view kind = std::holds_alternative<ChangeNodes>(request) ? "node" : "job";
  for (const auto& [subject, refusal] : changed->exceptions) {
    if (!refusal.detail.empty()) print_bare_error(refusal.detail);
    print_bare_error(format("{} for {} {}", refusal.message, kind, subject));
  }
  if (!changed->exceptions.empty()) return already_reported();
  return {};
}

}  // namespace

Result<Request> read_update_request(std::span<const std::string> words, UnixTime now) {
  std::vector<Assignment> assignments;
  // "update job 12 ..." is "update job=12 ...".
  if (words.size() >= 2 && words[0].find('=') == std::string::npos) {
    assignments.push_back({words[0], words[1]});
    words = words.subspan(2);
  }
  for (const std::string& word : words) {
    BH_LET(Assignment assignment, parse_assignment(word));
    assignments.push_back(std::move(assignment));
  }
  if (std::any_of(assignments.begin(), assignments.end(), is_job_id_key)) {
    return read_job_update(assignments, now);
  }
  if (std::any_of(assignments.begin(), assignments.end(), is_node_key)) {
    return read_node_update(assignments);
  }
  return fail("An update needs JobId= or NodeName=; other entities are not supported");
}

Result<> scontrol_update(const VerbCall& call) {
  BH_LET(const Request request, read_update_request(call.words, unix_now()));
  return send_change(call.session, request);
}

Result<> scontrol_act_on_jobs(const VerbCall& call, JobAction action) {
  std::vector<std::string> ids;
  for (const std::string& word : call.words) {
    const auto assignment = parse_assignment(word);
    ids.push_back(assignment && is_job_id_key(*assignment) ? assignment->value : word);
  }
  ChangeJobs request{.action = action};
  BH_LET(request.jobs, parse_whole_jobs(join(ids, ",")));
  return send_change(call.session, request);
}

}  // namespace bulkhead
