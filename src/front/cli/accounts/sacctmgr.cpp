#include <unistd.h>

#include <cstdio>

#include "base/text.h"
#include "control/accounts/flat_file.h"
#include "front/cli/accounts/manager.h"
#include "front/cli/commands.h"
#include "front/cli/control/prompt.h"
#include "front/cli/print_document.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'i', "immediate", "", "commit changes without asking"},
    kJsonFlag,
    kYamlFlag,
    kNoHeaderFlag,
    {'o', "oneliner", "", "one line for each record, as always"},
    kParsableFlag,
    kParsable2Flag,
    {'Q', "quiet", "", "print no warnings, and do not repeat a dump"},
    {'r', "readonly", "", "refuse every change"},
    {'s', "associations", "", "show accounts and users with their associations"},
    {'v', "verbose", "", "undo --quiet"},
};

constexpr CommandSyntax kSyntax = {
    "[COMMAND]",
    "Manage accounts, users and QOS. Without a command, reads one from each line of input.\n"
    "  add account|user|coordinator|qos|cluster NAME [KEY=VALUE...]\n"
    "  modify account|user|qos|cluster|job [where] CONDITION... set KEY=VALUE...\n"
    "  delete account|user|coordinator|qos|cluster [where] CONDITION...\n"
    "  show account|user|association|coordinator|qos|cluster|wckey|tres|config|problem\n"
    "       [CONDITION...] [format=FIELD,...] [withassoc] [withcoord] [tree]\n"
    "  show transaction|event|reservation [start=TIME] [end=TIME] [CONDITION...]\n"
    "  ping\n"
    "  dump [CLUSTER] [file=FILE]\n"
    "  load FILE [cluster=NAME] [clean]",
    "sacctmgr -i add user alice Account=physics MaxJobs=20", kFlags, ""};

Result<> run_command(const CommandLine& line, api::Session& session,
                     const std::vector<std::string>& words) {
  const std::string& verb = words[0];
  const ManagerCall call{line, session, {words.begin() + 1, words.end()}};
  if (control::spells(verb, "sho|w li|st")) return show_accounts(call);
  if (wants_document(line)) return fail("--json and --yaml are for show and list");
  if (control::spells(verb, "ad|d cr|eate")) return change_accounts(call, AccountVerb::kAdd);
  if (control::spells(verb, "m|odify u|pdate")) return change_accounts(call, AccountVerb::kModify);
  if (control::spells(verb, "del|ete rem|ove")) return change_accounts(call, AccountVerb::kDelete);
  if (control::spells(verb, "du|mp")) return dump_accounts(call);
  if (control::spells(verb, "lo|ad")) return load_accounts(call);
  if (control::spells(verb, "p|ing")) return ping_accounts(call);
  if (control::spells(verb, "vers|ion")) return finish_with(slurm_version_line());
  if (control::spells(verb, "h|elp")) return finish_with(help_text(kSyntax));
  if (control::spells(verb, "ar|chive"))
    return fail("archive is not supported: \"bulkhead purge\" removes or archives old history");
  if (control::spells(verb, "clear rec|onfigure ro|llup shutdown")) {
    return fail("{} is not supported: there is no slurmdbd, and the controller keeps the accounts",
                verb);
  }
  return fail_bare("invalid keyword: " + verb);
}

Result<> run(const CommandLine& line) {
  // Unbuffered, so that poll() can tell whether the answer to a question is waiting.
  (void)std::setvbuf(stdin, nullptr, _IONBF, 0);
  api::Session session;
  if (!line.operands.empty()) return run_command(line, session, line.operands);
  Result<> outcome;
  while (true) {
    BH_LET(const auto text, prompt_for_line(isatty(STDIN_FILENO) != 0 ? "sacctmgr: " : ""));
    if (!text) break;
    if (trim(*text).starts_with('#')) continue;
    BH_LET(const std::vector<std::string> words, split_quoted(*text));
    if (words.empty()) continue;
    if (control::spells(words[0], "exit quit")) break;
    if (const Result<> done = run_command(line, session, words); !done) {
      if (!done.error().message.empty()) print_error("{}", done.error().message);
      outcome = already_reported();
    }
  }
  return outcome;
}

Catalogue catalogue() { return {catalogue_of(manager_fields(false))}; }

}  // namespace

std::optional<AccountSubject> read_subject(std::string_view word) {
  if (control::spells(word, "Ac|counts Acct|s")) return AccountSubject::kAccount;
  if (control::spells(word, "As|sociations Assocs")) return AccountSubject::kAssociation;
  if (control::spells(word, "Cl|usters")) return AccountSubject::kCluster;
  if (control::spells(word, "Coo|rdinators")) return AccountSubject::kCoordinator;
  if (control::spells(word, "Q|OS")) return AccountSubject::kQos;
  if (control::spells(word, "U|sers")) return AccountSubject::kUser;
  return std::nullopt;
}

std::vector<AccountTerm> read_conditions(const ManagerCall& call) {
  std::vector<AccountTerm> terms;
  for (size_t i = 1; i < call.words.size(); ++i) {
    if (!control::spells(call.words[i], "where"))
      terms.push_back(control::read_term(call.words[i]));
  }
  return terms;
}

std::string take_format(std::vector<AccountTerm>& terms, const std::string& usual) {
  const std::vector<std::string> fields = control::take_items(terms, "F|ormat");
  return fields.empty() ? usual : join(fields, ",");
}

constexpr Command kSacctmgrCommand{"sacctmgr", &kSyntax, run, catalogue};

}  // namespace bulkhead::front::inline cli
