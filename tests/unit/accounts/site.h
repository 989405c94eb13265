// Accounts, driven by the words that sacctmgr takes, with a store that a restart reads.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/text.h"
#include "control/accounts/accounts.h"
#include "control/accounts/flat_file.h"

namespace bulkhead::control {

class Site {
 public:
  Site() {
    config.name = "test";
    config.enforcement = {.associations = true, .limits = true, .qos = true};
    config.priority.multifactor = true;
    config.gres_types = {"gpu"};
    config.partitions = {{.name = "main"}, {.name = "short"}};
    restart();
  }

  void restart() {
    save();
    std::vector<AccountEntry> entries;
    for (const auto& [key, entry] : stored) entries.push_back(entry);
    accounts = std::make_unique<Accounts>(config, entries, now);
  }

  void save() {
    if (!accounts) return;
    for (const AccountChange& change : accounts->take_changes()) {
      stored.erase(key_of(change.entry));
      if (!change.removed) stored.emplace(key_of(change.entry), change.entry);
    }
  }

  // "modify user ann set MaxJobs=1"
  static AccountCommand command(std::string_view text) {
    const std::vector<std::string_view> words = split_words(text);
    const auto index = [](std::string_view word, std::string_view list) {
      const auto all = split_words(list);
      return std::find(all.begin(), all.end(), word) - all.begin();
    };
    AccountCommand made{
        static_cast<AccountVerb>(index(words[0], "list shares add modify delete")),
        static_cast<AccountSubject>(index(words[1], "account user assoc qos coordinator cluster"))};
    bool sets = made.verb == AccountVerb::kAdd;
    for (size_t i = 2; i < words.size(); ++i) {
      AccountTerm term = read_term(words[i]);
      if (term.key.empty()) term.key = "Name";
      if (words[i] != "set") (sets ? made.set : made.where).push_back(term);
      sets |= words[i] == "set";
    }
    return made;
  }

  Decision<AccountsReply> ask(std::vector<AccountCommand> commands,
                              const std::string& user = "root") {
    return accounts->answer({user, user == "root"}, {.commands = std::move(commands)}, now);
  }

  // The refusal, or "".
  std::string attempt(std::string_view text, const std::string& user = "root") {
    const auto reply = ask({command(text)}, user);
    return reply ? "" : reply.error().message.text;
  }

  void run(std::initializer_list<std::string_view> texts) {
    for (const std::string_view text : texts) EXPECT_EQ(attempt(text), "") << text;
  }

  std::string load(std::string_view text) {
    const auto commands = read_flat_file(text);
    if (!commands) return commands.error().message;
    const auto reply = ask(*commands);
    return reply ? "" : reply.error().in_file("").substr(1);
  }

  std::vector<AccountEntry> records() {
    std::vector<AccountEntry> entries;
    for (const char* subject : {"qos", "account", "user", "assoc"}) {
      const auto reply = ask({command(format("list {} Raw=", subject))});
      entries.insert(entries.end(), reply->entries.begin(), reply->entries.end());
    }
    return entries;
  }

  std::string dump() { return write_flat_file(config.name, records()); }

  ShareRow share(const std::string& account, const std::string& user = "") {
    return ask({command(format("shares assoc account={} user={}", account, user))})->shares.at(0);
  }

  JobSpec spec(const std::string& user, const std::string& account, const std::string& qos = "",
               uint32_t cpus = 1, uint32_t minutes = 10) {
    JobSpec made{.user = user, .partition = "main", .account = account, .qos = qos};
    made.resources.tasks = cpus;
    made.time_limit_minutes = minutes;
    EXPECT_TRUE(accounts->identify(made, {user}, main()));
    return made;
  }

  Job start(const JobSpec& of) {
    Job job{.id = ++last_job, .state = JobState::kRunning, .spec = std::make_shared<JobSpec>(of)};
    job.run.emplace().start_time = now;
    count(job);
    return job;
  }

  void count(const Job& job) {
    accounts->count_live(*job.spec, 1);
    accounts->note_start(job, main(), requested_tres(job.spec->resources), now);
  }

  void stop(const Job& job) {
    accounts->note_stop(job.id, now);
    accounts->count_live(*job.spec, -1);
  }

  void pass(int64_t seconds) { accounts->advance(now += seconds); }

  std::string_view objection(const JobSpec& of) {
    const WaitReason reason = accounts->objection(of, main(), requested_tres(of.resources));
    return reason.is_none() ? "" : reason.word();
  }

  // The reason, or "".
  std::string refusal(const JobSpec& of, uint32_t jobs = 1) {
    const Decision<> decision = accounts->check_submission(of, main(), jobs);
    return decision ? "" : decision.error().detail;
  }

  Partition& main() { return config.partitions[0]; }

  ClusterConfig config;
  UnixTime now = 1'800'000'000;
  JobId last_job = 0;
  std::map<std::string, AccountEntry> stored;
  std::unique_ptr<Accounts> accounts;
};

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace bulkhead::control
