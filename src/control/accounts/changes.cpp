// A request's changes are made on a draft, which is checked as a whole and then taken or dropped.

#include "control/accounts/books.h"
#include "control/accounts/editor.h"
#include "control/accounts/load.h"
#include "control/accounts/transactions.h"
#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

constexpr size_t kAnswersKept = 64;
constexpr size_t kLongestKeptReport = 4096;

bool lacks_default_qos(const Association& it) {
  return !it.default_qos.empty() && !holds(it.qos, it.default_qos);
}

// A site's dump is taken as it is: such an association's jobs must name their QOS. As in
// Slurm, a new account may have a default that only its users will be given.
Decision<> check_default_qos(const Registry& before, const AccountTree& after) {
  for (const Branch& branch : after.branches()) {
    const Association& it = branch.in_force;
    if (!lacks_default_qos(it)) continue;
    const Association* former = find_in(before.associations, key_for(it));
    if (former != nullptr ? lacks_default_qos(before.in_force(*former)) : it.user.empty()) continue;
    return refuse(
        format("These associations don't have access to their default qos.\n"
               " DefQOS = {:<10} A = {:<20} U = {}",
               it.default_qos, it.account, it.user));
  }
  return {};
}

std::string summary_of(const std::vector<AccountChange>& changes) {
  constexpr std::string_view kKinds[] = {"accounts", "users", "associations", "QOS"};
  std::string text;
  for (size_t kind = 0; kind < std::size(kKinds); ++kind) {
    size_t counts[2] = {};
    for (const AccountChange& it : changes) counts[it.removed] += it.entry.body.index() == kind;
    if (counts[0] != 0) text += format(" New or changed {}: {}\n", kKinds[kind], counts[0]);
    if (counts[1] != 0) text += format(" Deleted {}: {}\n", kKinds[kind], counts[1]);
  }
  return text;
}

Result<> carry_out(AccountEditor& editor, AccountLoader& loader, const AccountCommand& command) {
  switch (command.verb) {
    case AccountVerb::kAdd:
      BH_TRY(editor.check_tres_exist(command.set));
      return carry_out_add(editor, command);
    case AccountVerb::kModify:
      BH_TRY(editor.check_tres_exist(command.set));
      return carry_out_modify(editor, command);
    case AccountVerb::kDelete:
      return carry_out_remove(editor, command);
    case AccountVerb::kLoad:
      return loader.load(command);
    case AccountVerb::kClean:
      return loader.begin_clean_load();
    default:
      return fail("A question cannot be asked together with changes");
  }
}

Decision<> check_draft(const AccountBooks& books, const Registry& draft, bool is_load) {
  for (const std::string& cluster : draft.clusters()) {
    const AccountTree drafted(draft, cluster);
    for (const Branch& branch : drafted.branches()) {
      if (branch.depth <= kDeepestAccount) continue;
      return refuse(format("Accounts may be nested at most {} deep", kDeepestAccount));
    }
    if (!is_load) BH_TRY(check_default_qos(books.registry, drafted));
  }
  for (const auto& [job, branch] : books.usage.running_jobs()) {
    const Association& it = *books.tree[branch].own;
    if (draft.associations.contains(key_for(it))) continue;
    return refuse(
        format("Error with request: Job(s) active, cancel job(s) before remove\n"
               " JobID = {:<10} C = {:<10} A = {:<10} U = {:<9}",
               job, books.config.name, it.account, it.user));
  }
  return {};
}

}  // namespace

Decision<AccountsReply> change_accounts(AccountBooks& books, const Person& who,
                                        const AccountsRequest& request) {
  const std::string key = who.name + '\n' + request.key;
  for (const auto& [earlier, reply] : books.answered) {
    if (earlier == key) return reply;
  }
  Registry draft = books.registry;
  AccountEditor editor(books.config, draft, who.name, books.authority_of(who));
  AccountLoader loader(editor);
  for (const AccountCommand& command : request.commands) {
    if (const Result<> done = carry_out(editor, loader, command); !done) {
      const RefusalKind kind =
          done.error().system_code == EACCES ? RefusalKind::kDenied : RefusalKind::kInvalid;
      return tl::unexpected(Refusal{kind, done.error().message, "", command.line});
    }
  }
  loader.finish();
  const bool is_load = request.commands.back().verb == AccountVerb::kLoad;
  BH_TRY(check_draft(books, draft, is_load));
  EditOutcome& outcome = editor.outcome();
  if (is_load) {
    const std::string summary = summary_of(changes_between(books.registry, draft));
    outcome.report += summary;
    outcome.changed = !summary.empty();
  }
  AccountsReply reply{
      .cluster = books.config.name, .report = outcome.report, .changed = outcome.changed};
  if (request.rehearsal || !reply.changed) return reply;

  // What has run so far is charged, and decays, by the rules that were in force.
  if (books.usage.keeps_usage()) books.charge_running();
  books.usage.recount(books.now);
  for (const auto& [name, qos] : books.registry.qos) books.usage.touch(true, qos.id);
  for (const auto& [of_qos, id] : outcome.resets) books.usage.reset(of_qos, id);
  draft.header.charged_until = books.registry.header.charged_until;
  for (Transaction& it : transactions_between(books.registry, draft, outcome.resets))
    books.unrecorded.push_back(std::move(it));
  books.commit(std::move(draft));
  if (!request.key.empty()) {
    if (books.answered.size() == kAnswersKept) books.answered.pop_front();
    AccountsReply& kept = books.answered.emplace_back(key, reply).second;
    if (kept.report.size() > kLongestKeptReport) kept.report = std::string(" Done.\n");
  }
  return reply;
}

}  // namespace bulkhead::control::inline accounts
