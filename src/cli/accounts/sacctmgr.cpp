#include <unistd.h>

#include "cli/accounts/manager.h"
#include "cli/commands.h"
#include "cli/console.h"

namespace bulkhead {
namespace {

constexpr Flag kFlags[] = {
    {'i', "immediate", "", "commit changes without asking"},
    kNoHeaderFlag,
    kParsableFlag,
    kParsable2Flag,
    {'Q', "quiet", "", "print no warnings"},
    {'r', "readonly", "", "refuse every change"},
    {'s', "associations", "", "show accounts and users with their associations"},
};

constexpr CommandSyntax kSyntax = {
    "[COMMAND]",
    "Manage accounts, users and QOS. Without a command, reads one from each line of input.\n"
    "  add account|user|coordinator|qos NAME [KEY=VALUE...]\n"
    "  modify account|user|qos|cluster [where] CONDITION... set KEY=VALUE...\n"
    "  delete account|user|coordinator|qos [where] CONDITION...\n"
    "  show account|user|association|coordinator|qos|cluster|wckey|tres|config\n"
    "       [CONDITION...] [format=FIELD,...] [withassoc] [withcoord] [tree]\n"
    "  dump [CLUSTER] [file=FILE]\n"
    "  load FILE [cluster=NAME] [clean]",
    "sacctmgr -i add user alice Account=physics MaxJobs=20", kFlags, "json yaml verbose"};

// Quotes keep a word together, and stay in it for read_term().
std::vector<std::string> split_command(std::string_view text) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char c : text) {
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    }
    if (quote != 0 || (c != ' ' && c != '\t' && c != '\r')) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

Result<> run_command(const CommandLine& line, Session& session,
                     const std::vector<std::string>& words) {
  const std::string& verb = words[0];
  const ManagerCall call{line, session, {words.begin() + 1, words.end()}};
  if (spells(verb, "ad|d cr|eate")) return change_accounts(call, AccountVerb::kAdd);
  if (spells(verb, "m|odify u|pdate")) return change_accounts(call, AccountVerb::kModify);
  if (spells(verb, "del|ete rem|ove")) return change_accounts(call, AccountVerb::kDelete);
  if (spells(verb, "sho|w li|st")) return show_accounts(call);
  if (spells(verb, "du|mp")) return dump_accounts(call);
  if (spells(verb, "lo|ad")) return load_accounts(call);
  if (spells(verb, "vers|ion")) {
    print_slurm_version();
    return {};
  }
  if (spells(verb, "h|elp")) {
    print(format("{}\n", kSyntax.summary));
    return {};
  }
  if (spells(verb, "ar|chive")) {
    return fail("archive is not supported: \"bulkhead purge\" removes or archives old history");
  }
  if (spells(verb, "clear ping rec|onfigure ro|llup shutdown")) {
    return fail("{} is not supported: there is no slurmdbd, and the controller keeps the accounts",
                verb);
  }
  print_bare_error("invalid keyword: " + verb);
  return already_reported();
}

Result<> run(const CommandLine& line) {
  Session session;
  if (!line.operands.empty()) return run_command(line, session, line.operands);
  bool has_failed = false;
  while (true) {
    if (isatty(STDIN_FILENO) != 0) print("sacctmgr: ");
    flush_output();
    const std::optional<std::string> text = read_input_line();
    if (!text) break;
    const std::vector<std::string> words = split_command(*text);
    if (words.empty() || words[0].starts_with('#')) continue;
    if (spells(words[0], "exit quit")) break;
    if (const Result<> done = run_command(line, session, words); !done) {
      if (!done.error().message.empty()) print_error("{}", done.error().message);
      has_failed = true;
    }
  }
  if (has_failed) return already_reported();
  return {};
}

}  // namespace

std::optional<AccountSubject> read_subject(std::string_view word) {
  if (spells(word, "Ac|counts Acct|s")) return AccountSubject::kAccount;
  if (spells(word, "As|sociations Assocs")) return AccountSubject::kAssociation;
  if (spells(word, "Cl|usters")) return AccountSubject::kCluster;
  if (spells(word, "Coo|rdinators")) return AccountSubject::kCoordinator;
  if (spells(word, "Q|OS")) return AccountSubject::kQos;
  if (spells(word, "U|sers")) return AccountSubject::kUser;
  return std::nullopt;
}

std::optional<std::string> read_input_line() {
  constexpr size_t kLongestLine = size_t{1} << 20;
  std::string text;
  // A byte at a time, so that poll() can tell whether an answer is waiting.
  for (char c = 0; read(STDIN_FILENO, &c, 1) == 1; text += c) {
    if (c == '\n') return text;
    if (text.size() == kLongestLine) {
      print_error("A line of input is longer than {} bytes", kLongestLine);
      return std::nullopt;
    }
  }
  return text.empty() ? std::nullopt : std::optional(text);
}

int sacctmgr_main(int argc, char** argv) { return run_with_flags(kSyntax, argc, argv, run); }

}  // namespace bulkhead
