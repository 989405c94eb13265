// The fields of Slurm's job description, each as an option of sbatch and a key of scontrol.
#pragma once

#include <string>
#include <vector>

#include "api/changes/assignments.h"
#include "api/submit/option_draft.h"
#include "front/web/rest/json_members.h"
#include "front/web/rest/slurm_reply.h"

namespace bulkhead::front::inline web {

// Gives each field its main name, and joins those that are parts of one option.
Result<JsonMembers> normalise_job_fields(const JsonMembers& given);

// An unknown field is an error in the old versions and a warning in the others, as in Slurm.
Result<std::vector<api::GivenOption>> options_of_fields(const JsonMembers& fields,
                                                        SlurmReply& reply);
Result<api::Assignments> assignments_of_fields(const JsonMembers& fields, SlurmReply& reply);

Result<bool> truth_of_field(std::string_view name, const MemberWords& words);

// JSON text.
std::string job_description_schema();

}  // namespace bulkhead::front::inline web
