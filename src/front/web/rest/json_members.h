// A request's JSON as words, since Slurm takes 5, "5" and {"set": true, "number": 5} alike.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace bulkhead::front::inline web {

// A list has a word for each item, and an object a NAME=VALUE for each member. An infinite number
// is "INFINITE". What is null or not set is left out.
using MemberWords = std::vector<std::string>;
using JsonMembers = std::map<std::string, MemberWords, std::less<>>;

Result<JsonMembers> read_json_members(std::string_view body);
// The members of "job" count as the body's own.
Result<JsonMembers> read_job_members(std::string_view body);
// Likewise for each in a list of them, which is a heterogeneous job.
Result<std::vector<JsonMembers>> read_component_members(std::string_view body);

// Removes it. Empty if it is not there.
MemberWords take_member(JsonMembers& members, std::string_view name);
// The same, with commas between its words.
std::string take_joined(JsonMembers& members, std::string_view name);

}  // namespace bulkhead::front::inline web
