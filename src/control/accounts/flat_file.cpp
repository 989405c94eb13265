#include "control/accounts/flat_file.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "control/accounts/record_fields.h"
#include "control/accounts/registry.h"
#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

std::string unquoted(std::string_view text) {
  text = trim(text);
  const bool is_quoted = text.size() >= 2 && text.front() == text.back() &&
                         (text.front() == '\'' || text.front() == '"');
  return std::string(is_quoted ? text.substr(1, text.size() - 2) : text);
}

// Up to any comment. A colon that no key follows is part of a value, as in "gres/gpu:a100=2" or
// "1:00:00".
Result<std::vector<std::string>> split_fields(std::string_view line) {
  std::vector<std::string> fields(1);
  char quote = 0;
  for (size_t i = 0; i < line.size() && (quote != 0 || line[i] != '#'); ++i) {
    const char c = line[i];
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    }
    std::string& field = fields.back();
    if (quote != 0 || c != ':') {
      field += c;
      continue;
    }
    const size_t item = field.find_last_of(",=");
    const bool in_value = item != std::string::npos && field.back() != '\'' && field.back() != '"';
    const bool digit_follows = line.substr(i + 1, 1).find_first_of("0123456789") == 0;
    if (in_value && (digit_follows || field.compare(item + 1, 5, "gres/") == 0)) {
      field += c;
    } else {
      fields.emplace_back();
    }
  }
  if (quote != 0) return fail("a quotation is not closed");
  return fields;
}

// What a line may refer to before the line that defines it is set in a later stage.
class Reader {
 public:
  explicit Reader(const std::string& cluster) : cluster_(cluster) {}

  Result<> read(std::string_view text, uint32_t line) {
    BH_LET(const std::vector<std::string> fields, split_fields(text));
    const std::string_view head = trim(fields[0]);
    if (head.empty() && fields.size() == 1) return {};
    const size_t dash = head.find('-');
    const std::string_view kind = trim(head.substr(0, dash));
    if (dash == std::string_view::npos || !spells(kind, "Cluster QOS Parent Account User"))
      return fail("a line begins with Cluster, QOS, Parent, Account or User, and then \"-\"");
    const std::string name = unquoted(head.substr(dash + 1));
    if (name.empty()) return fail("the {} has no name", kind);
    AccountCommand command{.verb = AccountVerb::kLoad, .where = {{"Name", name}}, .line = line};
    for (size_t i = 1; i < fields.size(); ++i) {
      if (trim(fields[i]).empty()) continue;
      AccountTerm term = read_term(fields[i]);
      if (term.key.empty()) return fail("\"{}\" is not of the form Key=value", trim(fields[i]));
      command.set.push_back(std::move(term));
    }
    return add(to_lower(kind), std::move(command));
  }

  Result<std::vector<AccountCommand>> finish() {
    if (!has_cluster_ && qos_.empty()) return fail("1: the file has no Cluster line");
    for (auto* stage : {&qos_, &tree_, &users_})
      std::ranges::move(*stage, std::back_inserter(qos_names_));
    return std::move(qos_names_);
  }

 private:
  Result<> add(const std::string& kind, AccountCommand command) {
    if (kind == "qos") {
      command.subject = AccountSubject::kQos;
      qos_.push_back(command);
      command.set.clear();
      qos_names_.push_back(std::move(command));
      return {};
    }
    if (kind == "cluster") {
      if (has_cluster_) return fail("a file is for one cluster");
      has_cluster_ = true;
      command.subject = AccountSubject::kCluster;
      if (!cluster_.empty()) command.where[0].value = cluster_;
      tree_.push_back(std::move(command));
      return {};
    }
    if (!has_cluster_) return fail("the Cluster line must come first");
    if (kind == "parent") {
      if (!command.set.empty()) return fail("a Parent line takes no settings");
      parent_ = command.where[0].value;
      return {};
    }
    command.where.push_back({"Parent", parent_});
    command.subject = kind == "user" ? AccountSubject::kAssociation : AccountSubject::kAccount;
    if (kind == "user") set_aside_user_terms(command);
    tree_.push_back(std::move(command));
    return {};
  }

  void set_aside_user_terms(AccountCommand& command) {
    AccountCommand user{AccountVerb::kLoad, AccountSubject::kUser, command.where, {}, command.line};
    std::erase_if(command.set, [&](const AccountTerm& term) {
      const bool is_place = spells(term.key, "Part|ition");
      const bool is_of_user =
          spells(term.key, "DefaultA|ccount Ad|minLevel Coord|inator DefaultW|CKey WC|Keys");
      if (is_place) command.where.push_back({"Partition", term.value});
      if (is_of_user) user.set.push_back(term);
      return is_place || is_of_user;
    });
    if (!user.set.empty()) users_.push_back(std::move(user));
  }

  const std::string& cluster_;
  bool has_cluster_ = false;
  std::string parent_ = kRootAccount;
  std::vector<AccountCommand> qos_names_;
  std::vector<AccountCommand> qos_;
  std::vector<AccountCommand> tree_;
  std::vector<AccountCommand> users_;
};

std::string in_a_line(const RecordFields& fields) {
  std::string text;
  for (const auto& [key, value] : fields) text += format(":{}={}", key, value);
  return text;
}

// `accounts` are the cluster's. The file could not be loaded if it named another.
std::string user_line(AccountUser user, const Association& it,
                      const std::set<std::string>& accounts) {
  std::erase_if(user.coordinates,
                [&](const std::string& name) { return !accounts.contains(name); });
  return format("User - '{}'{}{}{}\n", user.name,
                it.partition.empty() ? "" : format(":Partition='{}'", it.partition),
                in_a_line(fields_of(user, it.cluster)), in_a_line(fields_of(it)));
}

}  // namespace

AccountTerm read_term(std::string_view word) {
  const size_t equals = word.find('=');
  if (equals == std::string_view::npos || equals == 0) return {"", unquoted(word)};
  std::string_view key = trim(word.substr(0, equals));
  const uint8_t sign = key.ends_with('+') || key.ends_with('-') ? key.back() : 0;
  key.remove_suffix(sign != 0);
  return {std::string(key), unquoted(word.substr(equals + 1)), sign};
}

Result<std::vector<AccountCommand>> read_flat_file(std::string_view text,
                                                   const std::string& cluster) {
  Reader reader(cluster);
  const std::string clean = clean_line_ends(text);
  uint32_t number = 0;
  for (const std::string_view line : split(clean, '\n')) {
    if (auto read = reader.read(line, ++number); !read)
      return fail("{}: {}", number, read.error().message);
  }
  return reader.finish();
}

std::string write_flat_file(const std::string& cluster, const std::vector<AccountEntry>& entries) {
  std::string text;
  ByName<const Account*> accounts;
  ByName<const AccountUser*> users;
  std::set<std::string> placed;
  for (const AccountEntry& entry : entries) {
    if (const auto* qos = std::get_if<Qos>(&entry.body))
      text += format("QOS - '{}'{}\n", qos->name, in_a_line(fields_of(*qos)));
    if (const auto* it = std::get_if<Association>(&entry.body)) placed.insert(it->account);
    if (const auto* account = std::get_if<Account>(&entry.body)) accounts[account->name] = account;
    if (const auto* user = std::get_if<AccountUser>(&entry.body)) users[user->name] = user;
  }
  std::vector<std::string> parents;
  ByName<std::string> children;
  for (const AccountEntry& entry : entries) {
    const auto* it = std::get_if<Association>(&entry.body);
    if (it == nullptr) continue;
    if (!it->user.empty()) {
      if (auto* user = find_in(users, it->user))
        children[it->account] += user_line(**user, *it, placed);
      continue;
    }
    parents.push_back(it->account);
    if (it->parent.empty()) {
      text += format("Cluster - '{}'{}\n", cluster, in_a_line(fields_of(*it)));
    } else if (auto* account = find_in(accounts, it->account)) {
      children[it->parent] += format("Account - '{}'{}{}\n", it->account,
                                     in_a_line(fields_of(**account)), in_a_line(fields_of(*it)));
    }
  }
  for (const std::string& parent : parents) {
    if (!children[parent].empty()) text += format("Parent - '{}'\n{}", parent, children[parent]);
  }
  return text;
}

}  // namespace bulkhead::control::inline accounts
