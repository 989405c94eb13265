#include "front/cli/control/verbs.h"

#include "front/console/console.h"

namespace bulkhead::front::inline cli {

Failure complain(const VerbCall& call, std::string_view before, const Refusal& refusal,
                 std::string_view after) {
  if (call.line.has("quiet")) return already_reported();
  for (const std::string_view line : split(refusal.detail, '\n')) print_bare_error(line);
  return fail_bare(format("{}{}{}", before, refusal.message.text, after));
}

Result<> send_change(const VerbCall& call, const Request& request, std::string_view context) {
  const api::Answer<Changed> changed = call.session.ask<Changed>(request);
  if (!changed) return complain(call, context, changed.error());
  // Slurm's message names no node, which is enough only if one was given.
  const auto* of_nodes = std::get_if<ChangeNodes>(&request);
  const bool names_node = of_nodes != nullptr && of_nodes->nodes.size() > 1;
  Result<> outcome;
  for (const auto& [subject, refusal] : changed->exceptions) {
    outcome = complain(call, context, refusal, names_node ? " for node " + subject : "");
  }
  return outcome;
}

}  // namespace bulkhead::front::inline cli
