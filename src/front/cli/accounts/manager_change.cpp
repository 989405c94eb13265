// sacctmgr add, modify, delete, load and dump.
#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <utility>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "control/accounts/flat_file.h"
#include "control/accounts/registry.h"
#include "front/cli/accounts/manager.h"
#include "front/cli/control/prompt.h"
#include "front/cli/listing/queries.h"
#include "front/console/console.h"
#include "model/lists.h"
#include "wire/channel.h"

namespace bulkhead::front::inline cli {
namespace {

using enum AccountSubject;

constexpr int kSecondsToDecide = 30;

bool has_input_in_time() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, kSecondsToDecide * 1000) > 0;
}

// From a terminal it is one key, as in Slurm, and from anything else a line.
Result<std::string> read_answer() {
  termios usual{};
  if (tcgetattr(STDIN_FILENO, &usual) != 0) {
    if (!has_input_in_time()) return "";
    BH_LET(const std::optional<std::string> line, prompt_for_line(""));
    return line.value_or("");
  }
  termios by_key = usual;
  // Without ISIG, Ctrl-C is a "no", and the terminal is put back.
  by_key.c_lflag &= ~static_cast<tcflag_t>(ICANON | ISIG);
  by_key.c_cc[VMIN] = 1;
  by_key.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &by_key);
  char key = 0;
  if (has_input_in_time() && read(STDIN_FILENO, &key, 1) != 1) key = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &usual);
  return std::string(1, key);
}

bool is_verbose_enough(const CommandLine& line) {
  return !line.has("quiet") || line.has("verbose");
}

void warn_of_inert_settings(const std::vector<AccountCommand>& commands) {
  std::vector<std::string> parts;
  for (const AccountCommand& command : commands) {
    for (const AccountTerm& term : command.set) {
      for (std::string& part : control::inert_parts_of(term)) parts.push_back(std::move(part));
    }
  }
  sort_without_repeats(parts);
  for (const std::string& part : parts)
    print_message(format("warning: {} is stored, but has no effect in Bulkhead", part));
}

const char* nothing_done(AccountVerb verb) {
  if (verb == AccountVerb::kModify) return " Nothing modified\n";
  return verb == AccountVerb::kDelete ? " Nothing deleted\n" : " Nothing new added.\n";
}

// Gives whether there was anything to change. `file` is where the commands' lines are.
Result<bool> submit(const ManagerCall& call, std::vector<AccountCommand> commands,
                    const std::string& file = "") {
  if (call.line.has("readonly")) return complain("Can't run this command in readonly mode.");
  AccountsRequest request{random_text(24), std::move(commands), !call.line.has("immediate")};
  const auto ask = [&]() -> Result<AccountsReply> {
    api::Answer<AccountsReply> reply = call.session.ask<AccountsReply>(request);
    if (reply) return std::move(*reply);
    const Refusal& why = reply.error();
    if (why.kind != RefusalKind::kInvalid && why.kind != RefusalKind::kDenied)
      return report_refusal("", why);
    if (file.empty()) return complain(why.message.text);
    return complain(why.in_file(file) + "\nNothing was loaded.");
  };
  BH_LET(const AccountsReply reply, ask());
  for (const std::string_view line : split(reply.report, '\n')) {
    if (!line.empty()) print(printable(line) + '\n');
  }
  if (!reply.changed) {
    if (reply.report.empty() || !file.empty()) print(nothing_done(request.commands.back().verb));
    return false;
  }
  if (is_verbose_enough(call.line)) warn_of_inert_settings(request.commands);
  if (!request.rehearsal) return true;
  BH_LET(const bool confirmed, is_confirmed(call));
  if (!confirmed) return true;
  request.rehearsal = false;
  BH_TRY(ask());
  return true;
}

struct FileOptions {
  std::string file;
  std::string cluster;
  bool clean = false;
};

// A word without a key is the cluster of a dump, or the file to load.
Result<FileOptions> read_file_options(const ManagerCall& call, bool loads) {
  FileOptions options;
  for (const std::string& word : call.words) {
    const AccountTerm term = control::read_term(word);
    const bool is_bare = term.key.empty();
    if (loads && control::spells(word, "clean")) {
      options.clean = true;
    } else if (control::spells(term.key, "F|ile") || (is_bare && loads && options.file.empty())) {
      options.file = term.value;
    } else if (control::spells(term.key, "C|luster") ||
               (is_bare && !loads && options.cluster.empty())) {
      options.cluster = term.value;
    } else {
      return complain(format("Unknown option: {}", word));
    }
  }
  return options;
}

size_t size_in_request(const std::vector<AccountCommand>& commands) {
  constexpr size_t kFraming = 16;
  size_t bytes = 0;
  for (const AccountCommand& command : commands) {
    bytes += kFraming;
    for (const auto* terms : {&command.where, &command.set}) {
      for (const AccountTerm& term : *terms)
        bytes += term.key.size() + term.value.size() + kFraming;
    }
  }
  return bytes;
}

}  // namespace

Result<bool> is_confirmed(const ManagerCall& call) {
  if (call.line.has("immediate")) return true;
  print(format("Would you like to commit changes? (You have {} seconds to decide)\n(N/y): ",
               kSecondsToDecide));
  flush_output();
  BH_LET(const std::string answer, read_answer());
  const bool agrees = control::spells(trim(answer), "Y|es");
  print(agrees ? "\n" : "\n Changes Discarded\n");
  return agrees;
}

AccountCommand read_change(const ManagerCall& call, AccountVerb verb) {
  AccountCommand command{verb};
  bool sets = verb == AccountVerb::kAdd;
  for (size_t i = 1; i < call.words.size(); ++i) {
    const std::string& word = call.words[i];
    if (control::spells(word, "where set")) {
      if (verb == AccountVerb::kModify) sets = control::spells(word, "set");
      continue;
    }
    AccountTerm term = control::read_term(word);
    if (term.key.empty()) term.key = "Name";
    (sets ? command.set : command.where).push_back(std::move(term));
  }
  return command;
}

Result<> change_accounts(const ManagerCall& call, AccountVerb verb) {
  const std::string entity = call.words.empty() ? "" : call.words[0];
  if (verb == AccountVerb::kModify && control::spells(entity, "J|obs")) return modify_jobs(call);
  const std::optional<AccountSubject> subject = read_subject(entity);
  if (!subject) {
    return fail("'{}' is not supported here: use account, user, coordinator, qos or cluster",
                entity);
  }
  AccountCommand command = read_change(call, verb);
  command.subject = *subject;
  BH_LET(const bool changed, submit(call, {std::move(command)}));
  return changed ? Result<>() : already_reported();
}

Result<> load_accounts(const ManagerCall& call) {
  BH_LET(const FileOptions options, read_file_options(call, true));
  if (options.file.empty()) return complain("No filename given, specify one with file=''");
  BH_LET(const std::string text, read_file(options.file, kLargestRequest));
  Result<std::vector<AccountCommand>> commands = control::read_flat_file(text, options.cluster);
  if (!commands)
    return complain(format("{}:{}\nNothing was loaded.", options.file, commands.error().message));
  if (size_in_request(*commands) > kLargestRequest)
    return fail("{} is too large for one load: split it at a Parent line", options.file);
  if (options.clean) commands->insert(commands->begin(), {.verb = AccountVerb::kClean});
  BH_TRY(submit(call, std::move(*commands), options.file));
  return {};
}

Result<> dump_accounts(const ManagerCall& call) {
  BH_LET(FileOptions options, read_file_options(call, false));
  std::vector<AccountEntry> entries;
  BH_LET(const ClusterView site, fetch_site(call.session));
  const bool is_own = options.cluster.empty() || equals_ignoring_case(options.cluster, site.name);
  const std::string cluster = is_own ? site.name : to_lower(options.cluster);
  const AccountTerm of_cluster{"Cluster", cluster};
  BH_LET(const AccountsReply known,
         ask_accounts(call.session, {.subject = kCluster, .where = {of_cluster}}, true));
  if (known.entries.empty()) return complain(format("Cluster {} doesn't exist.", cluster));
  for (const AccountSubject subject : {kQos, kAccount, kUser, kAssociation}) {
    BH_LET(AccountsReply reply,
           ask_accounts(call.session, {.subject = subject, .where = {{"Raw"}, of_cluster}}, true));
    const auto* top =
        reply.entries.empty() ? nullptr : std::get_if<Association>(&reply.entries[0].body);
    if (subject == kAssociation && (top == nullptr || !control::is_top(*top)))
      return complain("Access/permission denied: PrivateData hides some of the accounts from you");
    for (AccountEntry& entry : reply.entries) entries.push_back(std::move(entry));
  }
  if (options.file.empty()) {
    options.file = format("./{}.cfg", cluster);
    print_bare_error(format(" No filename given, using {}.", options.file));
  }
  // Not through a temporary file, so that it may be /dev/stdout or a pipe.
  BH_LET(const Fd file, open_file(options.file, O_WRONLY | O_CREAT | O_TRUNC, 0666));
  const std::string text = control::write_flat_file(cluster, entries);
  if (auto written = write_all(file.get(), text); !written)
    return fail("{}: {}", options.file, written.error().message);
  if (!is_verbose_enough(call.line)) return {};
  // As Slurm does, it repeats the file among its messages.
  bool is_first = true;
  for (const std::string_view line : split(trim(text), '\n'))
    (std::exchange(is_first, false) ? print_message : print_bare_error)(line);
  return {};
}

}  // namespace bulkhead::front::inline cli
