// The verbs of scontrol.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "api/changes/edits.h"
#include "api/session/session.h"
#include "api/views/json/status_json.h"
#include "front/cli/commands.h"
#include "front/cli/listing/command_line.h"

namespace bulkhead::front::inline cli {

struct VerbCall {
  api::Session& session;
  const CommandLine& line;
  std::span<const std::string> words;  // after the verb
};

// Prints "BEFORE" "message" "AFTER" as Slurm does, unless --quiet is given.
Failure complain(const VerbCall& call, std::string_view before, const Refusal& refusal,
                 std::string_view after = "");
// For a request about nodes or partitions whose reply is Changed.
Result<> send_change(const VerbCall& call, const Request& request, std::string_view context);

Result<> scontrol_show(const VerbCall& call);
Result<> scontrol_completing(const VerbCall& call);
Result<> scontrol_ping(const VerbCall& call);
Result<> scontrol_token(const VerbCall& call);
Result<> scontrol_wait_job(const VerbCall& call);
Result<> scontrol_write(const VerbCall& call);
Result<> scontrol_notify(const VerbCall& call);
Result<> scontrol_set_debug(const VerbCall& call);
Result<> scontrol_list_jobs(const VerbCall& call);
Result<> scontrol_list_pids(const VerbCall& call);
Result<> scontrol_list_steps(const VerbCall& call);
Result<> scontrol_pid_info(const VerbCall& call);
// hold, release, requeue and their kin.
Result<> scontrol_act_on_jobs(const VerbCall& call, JobAction action);
// Each gets the assignments without the one that names its subject, if that is passed beside them.
Result<> update_jobs(const VerbCall& call, api::Assignments assignments);
Result<> update_steps(const VerbCall& call, const std::string& ids,
                      const api::Assignments& assignments);
Result<> update_nodes(const VerbCall& call, const std::string& hosts,
                      const api::Assignments& assignments);
Result<> change_partition(const VerbCall& call, Edit edit, const std::string& name,
                          const api::Assignments& assignments);
Result<> change_reservation(const VerbCall& call, Edit edit, const std::string& name,
                            const api::Assignments& assignments);

// Each gets the word after its name, or "".
Result<> show_agent(const VerbCall& call, const std::string& name);
Result<> show_config(const VerbCall& call, const std::string& extra);
Result<> show_daemons(const VerbCall& call, const std::string& extra);
Result<> write_config(const VerbCall& call, const std::string& given_path);

void print_pings(const std::vector<api::Ping>& pings);

CatalogueList show_entities();

}  // namespace bulkhead::front::inline cli
