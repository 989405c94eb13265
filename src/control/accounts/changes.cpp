// A request's changes are made on a draft, which is checked as a whole and then taken or dropped.

#include <unordered_set>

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

// As in Slurm, a new account may have a default that only its users will be given.
bool comes_to_lack_default_qos(const Association& in_force, const AccountTree& before) {
  if (!lacks_default_qos(in_force)) return false;
  const size_t former = before.find_exactly(view_of(in_force));
  return former != kNoBranch ? !lacks_default_qos(before[former].in_force) : !in_force.user.empty();
}

// Looks at and below the associations that are new, have moved or have other QOS. A site's dump is
// taken as it is: where an association lacks its default QOS, its jobs must name one.
Decision<> check_tree(const Registry& draft, const AccountTree& before, bool is_load) {
  AssociationList tops;
  draft.associations.for_each_change([&](const Association* old, const Association* now) {
    if (now != nullptr && (old == nullptr || old->parent != now->parent || old->qos != now->qos ||
                           old->default_qos != now->default_qos)) {
      tops.push_back(now);
    }
  });
  std::unordered_set<const Association*> seen;
  AssociationList lacking;
  bool is_too_deep = false;
  for (const Association* top : tops) {
    if (seen.contains(top)) continue;
    const size_t above =
        draft.lineage_of(top->account, top->cluster).size() - (top->user.empty() ? 1 : 0);
    std::vector<Association> path;  // in force, from `top` down
    draft.walk(*top, [&](const Association& it, size_t depth) {
      is_too_deep |= above + depth > kDeepestAccount;
      if (is_too_deep || !seen.insert(&it).second) return false;
      if (is_load) return true;
      path.resize(depth);
      path.push_back(path.empty() ? draft.in_force(it) : inherit(it, path.back()));
      if (comes_to_lack_default_qos(path.back(), before)) lacking.push_back(&it);
      return true;
    });
  }
  if (is_too_deep) return refuse(format("Accounts may be nested at most {} deep", kDeepestAccount));
  if (lacking.empty()) return {};
  draft.sort_as_tree(lacking);
  const Association first = draft.in_force(*lacking.front());
  return refuse(
      format("These associations don't have access to their default qos.\n"
             " DefQOS = {:<10} A = {:<20} U = {}",
             first.default_qos, first.account, first.user));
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

Decision<> check_running_jobs(AccountBooks& books) {
  Registry& draft = books.registry;
  bool may_lose_one = false;
  draft.associations.for_each_change([&](const Association* old, const Association* now) {
    may_lose_one |= now == nullptr && books.usage.has_running_jobs_of(old->user);
  });
  if (!may_lose_one) return {};
  draft.flip();
  const std::vector<std::pair<JobId, size_t>> running = books.usage.running_jobs();
  draft.flip();
  for (const auto& [job, branch] : running) {
    const Association& it = *books.tree[branch].own;
    if (draft.associations.contains(view_of(it))) continue;
    return refuse(
        format("Error with request: Job(s) active, cancel job(s) before remove\n"
               " JobID = {:<10} C = {:<10} A = {:<10} U = {:<9}",
               job, books.config.name, it.account, it.user));
  }
  return {};
}

Decision<EditOutcome> make_draft(AccountBooks& books, const Person& who,
                                 const AccountsRequest& request) {
  AccountEditor editor(books.config, books.registry, who.name, books.authority_of(who));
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
  BH_TRY(check_tree(books.registry, books.tree, is_load));
  BH_TRY(check_running_jobs(books));
  EditOutcome& outcome = editor.outcome();
  if (is_load) {
    const std::string summary = summary_of(books.registry.changes());
    outcome.report += summary;
    outcome.changed = !summary.empty();
  }
  return std::move(outcome);
}

}  // namespace

Decision<AccountsReply> change_accounts(AccountBooks& books, const Person& who,
                                        const AccountsRequest& request) {
  const std::string key = who.name + '\n' + request.key;
  for (const auto& [earlier, reply] : books.answered) {
    if (earlier == key) return reply;
  }
  const AccountsHeader header = books.registry.header;
  Decision<EditOutcome> outcome = make_draft(books, who, request);
  const bool is_taken = outcome && outcome->changed && !request.rehearsal;
  if (!is_taken) books.registry.undo(header);
  if (!outcome) return tl::unexpected(std::move(outcome.error()));
  AccountsReply reply{.cluster = books.config.name,
                      .report = std::move(outcome->report),
                      .changed = outcome->changed};
  if (!is_taken) return reply;

  for (Transaction& it : transactions_of(books.registry, outcome->resets))
    books.unrecorded.push_back(std::move(it));
  books.commit(outcome->resets);
  if (!request.key.empty()) {
    if (books.answered.size() == kAnswersKept) books.answered.pop_front();
    AccountsReply& kept = books.answered.emplace_back(key, reply).second;
    if (kept.report.size() > kLongestKeptReport) kept.report = std::string(" Done.\n");
  }
  return reply;
}

}  // namespace bulkhead::control::inline accounts
