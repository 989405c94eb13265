// The codec against protoc, which reads the same schema.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <sstream>

#include "base/files.h"
#include "scratch_directory.h"
#include "wire/client_messages.h"
#include "wire/codec.h"
#include "wire/keeper_messages.h"
#include "wire/node_messages.h"

namespace bulkhead {
namespace {

struct SchemaField {
  std::string label;  // "optional", "repeated" or none
  std::string type;
  std::string name;
};

struct SchemaMessage {
  std::vector<SchemaField> fields;
  std::vector<SchemaField> alternatives;
};

// Makes up messages in protoc's text format.
class Schema {
 public:
  Schema() {
    for (const auto& entry : std::filesystem::directory_iterator(directory())) {
      if (entry.path().extension() == ".proto") read(entry.path());
    }
  }

  static std::string directory() {
    return std::filesystem::canonical("/proc/self/exe").parent_path() / "../include/wire/src/wire";
  }

  const std::string& imports() const { return imports_; }

  std::string sample(const std::string& type) {
    if (type == "IndexSet") return "{ ranges { first: 1 last: 301 stride: 3 } }";
    if (type == "bool") return pick({"true", "false"});
    if (type == "double") return pick({"0", "-0.0", "0.1", "1e300"});
    // Some uint32 fields are one byte in their structs.
    if (type == "uint32") return pick({"0", "1", "127", "128", "255"});
    if (type == "uint64") return pick({"0", "300", "18446744073709551615"});
    if (type == "int32") return pick({"0", "-1", "2147483647", "-2147483648"});
    if (type == "int64") return pick({"0", "-1", "1800000000", "-9223372036854775808"});
    if (type == "bytes") return '"' + pick({"", "a\\000\\377", std::string(130, 'x')}) + '"';
    const SchemaMessage& message = messages_.at(type);
    std::string text = "{";
    const auto add = [&](const SchemaField& field) {
      text += " " + field.name + ": " + sample_field(type, field);
    };
    for (const SchemaField& field : message.fields) {
      const size_t times =
          field.label.empty() ? 1 : random_() % (field.label == "optional" ? 2 : 3);
      for (size_t time = 0; time < times; ++time) add(field);
    }
    const auto& alternatives = message.alternatives;
    if (!alternatives.empty()) add(alternatives[turns_[type]++ % alternatives.size()]);
    return text + " }";
  }

 private:
  // The schema does not say which fields are enums.
  std::string sample_field(const std::string& message, const SchemaField& field) {
    static const std::set<std::string> numbered = {
        "action",      "authority", "by",           "down_cause", "edit",
        "fulfilment",  "guard",     "hold",         "killer",     "kind",
        "mode",        "nodes",     "preempt_mode", "recurrence", "return_policy",
        "scope",       "sockets",   "state",        "states",     "subject",
        "usage_reset", "verb",      "log"};
    static const std::map<std::string, std::vector<std::string>> worded = {
        {"Outcome.cause", {"", "job_limit"}},
        {"JobEvent.cause", {"", "exit"}},
        {"KeptOption.what", {"network", "extra"}},
        {"Leftover.kind", {"processes", "shm_files"}}};
    if (field.name == "drain_kind") return pick({"1", "2", "3"});
    // Decoding brings a record without one up to date.
    if (field.name == "allocation__version") return "1";
    if (field.type == "uint32" && numbered.contains(field.name)) return pick({"0", "1", "2"});
    const auto words = worded.find(message + '.' + field.name);
    return words != worded.end() ? '"' + pick(words->second) + '"' : sample(field.type);
  }

  std::string pick(const std::vector<std::string>& values) {
    return values[random_() % values.size()];
  }

  void read(const std::filesystem::path& path) {
    imports_ += "import \"" + path.filename().string() + "\";\n";
    std::ifstream file(path);
    SchemaMessage* message = nullptr;
    for (std::string line; std::getline(file, line);) {
      std::string first, second, third;
      std::istringstream(line) >> first >> second >> third;
      if (first == "message") message = &messages_[second];
      if (!line.starts_with("  ") || !line.ends_with(';') || first == "//") continue;
      (line.starts_with("    ") ? message->alternatives : message->fields)
          .push_back(third == "=" ? SchemaField{"", first, second}
                                  : SchemaField{first, second, third});
    }
  }

  std::string imports_;
  std::map<std::string, SchemaMessage> messages_;
  std::map<std::string, size_t> turns_;
  std::mt19937 random_{1};
};

template <class Message>
void expect_protocs_bytes(Schema& schema, const std::string& type) {
  constexpr size_t kSamples = 100;
  const ScratchDirectory scratch;
  std::ofstream(scratch.path("samples.proto"))
      << "syntax = \"proto3\"; package bulkhead.pb; option optimize_for = LITE_RUNTIME;\n"
      << schema.imports() << "message Samples { repeated " << type << " sample = 1; }\n";
  std::string text;
  for (size_t count = 0; count < kSamples; ++count) text += "sample " + schema.sample(type) + "\n";
  std::ofstream(scratch.path("text")) << text;
  const std::string command = "cd '" + scratch.path(".") + "' && protoc -I. -I'" +
                              Schema::directory() +
                              "' --encode=bulkhead.pb.Samples samples.proto <text >bytes 2>errors";
  ASSERT_EQ(std::system(command.c_str()), 0) << read_file(scratch.path("errors")).value_or("");

  // A list of messages has the form of a list of strings.
  const auto samples = decode<TaskCommand>(read_file(scratch.path("bytes")).value()).value().words;
  ASSERT_EQ(samples.size(), kSamples);
  for (const std::string& bytes : samples) {
    const std::optional<Message> message = decode<Message>(bytes);
    ASSERT_TRUE(message) << type;
    ASSERT_EQ(encode(*message), bytes) << type;
  }
}

TEST(Codec, ReadsAndWritesTheBytesThatProtocWrites) {
  if (std::system("command -v protoc >/dev/null") != 0) GTEST_SKIP() << "protoc is not installed";
  Schema schema;
  expect_protocs_bytes<Request>(schema, "Request");
  expect_protocs_bytes<Reply>(schema, "Reply");
  expect_protocs_bytes<FromClient>(schema, "FromClient");
  expect_protocs_bytes<FromAgent>(schema, "FromAgent");
  expect_protocs_bytes<ToAgent>(schema, "ToAgent");
  expect_protocs_bytes<FromKeeper>(schema, "FromKeeper");
  expect_protocs_bytes<ToKeeper>(schema, "ToKeeper");
  expect_protocs_bytes<StepControl>(schema, "StepControl");
}

TEST(Codec, AnAbsentFieldIsZeroWhateverTheStructsDefault) {
  const Job job = decode<Job>("").value();
  EXPECT_EQ(job.spec->resources.min_nodes, 0);
  EXPECT_EQ(job.spec->resources.cpus_per_task, 0);
  EXPECT_EQ(decode<IndexRange>("").value().stride, 0);
}

TEST(Codec, PartsTheGrantFromTheSpecInARecordOfAnEarlierRelease) {
  Job old{.spec = std::make_shared<JobSpec>(JobSpec{.time_limit_minutes = 30, .host_ipc = true})};
  old.run.emplace().allocation = {.partition = "main", .version = 0};
  const Job as_asked = decode<Job>(encode(old)).value();
  EXPECT_EQ(*as_asked.spec, *old.spec);
  old.run->asked_minutes = 60;
  old.run->was_granted_host_ipc = true;
  const Job cut = decode<Job>(encode(old)).value();
  EXPECT_EQ(*cut.spec, JobSpec{.time_limit_minutes = 60});
  for (const Job& job : {as_asked, cut, decode<Job>(encode(cut)).value()}) {
    EXPECT_EQ(time_limit_of(job), 30U);
    EXPECT_TRUE(job.run->allocation.host_ipc);
    EXPECT_EQ(partition_of(job), "main");
  }
}

TEST(Codec, SkipsFieldsOfALaterRelease) {
  using namespace std::string_literals;
  const std::string unknown = "\x78\x01"s + "\x7a\x02xy" + "\x7d" + "1234" + "\x79" + "12345678";
  const AttemptId attempt = decode<AttemptId>(unknown + encode(AttemptId{7, 2}) + unknown).value();
  EXPECT_EQ(attempt, (AttemptId{7, 2}));
}

TEST(Codec, RefusesANumberBeyondItsEnumOrItsField) {
  EXPECT_EQ(decode<JobSpec>("\x08\x02").value().kind, JobKind::kSingleStep);
  EXPECT_FALSE(decode<JobSpec>("\x08\x03"));
  EXPECT_FALSE(decode<JobSpec>("\x08\x80\x02"));  // 256, whose low byte is a kind
  EXPECT_EQ(decode<Job>("\x28\xff\x01").value().node_failures, 255);
  EXPECT_FALSE(decode<Job>("\x28\x80\x80\x04"));
}

TEST(Codec, ReadsAStateOrAWordOfALaterReleaseAsUnknown) {
  EXPECT_EQ(decode<Outcome>("\x08\x0c").value().state, JobState::kDeadline);
  EXPECT_EQ(decode<Outcome>("\x08\x83\x02").value().state, JobState::kUnknown);
  EXPECT_EQ(decode<Refusal>("\x08\x63").value().kind, RefusalKind::kInvalid);
  EXPECT_EQ(decode<Outcome>("\x22\x03new").value().cause, Cause::kNone);
  EXPECT_EQ(decode<Leftover>("\x0a\x03new").value().kind, LeftoverKind::kUnknown);
}

TEST(Codec, KeepsTheWordsOfTheLastRelease) {
  EXPECT_EQ(encode(Outcome{.cause = Cause::kJobLimit}), "\x08\x03\x22\x09job_limit");
  EXPECT_EQ(encode(Leftover{LeftoverKind::kShmFiles}), "\x0a\x09shm_files");
  for (const auto& [cause, word] : kCauseWords)
    EXPECT_EQ(decode<Outcome>(encode(Outcome{.cause = cause})).value().cause, cause) << word;
}

TEST(Codec, FindsTheKillerInARecordOfTheLastRelease) {
  const auto killer = [](const std::string& explanation) {
    return decode<Outcome>(encode(Outcome{.explanation = explanation})).value().killer;
  };
  EXPECT_EQ(killer("Out of memory: the guard killed a process because"), Killer::kGuard);
  EXPECT_NE(killer("Out of memory: the kernel killed a process with"), Killer::kGuard);
}

TEST(Codec, FindsTheKindOfDrainInARecordOfTheLastRelease) {
  const auto kind = [](const NodeRecord& old) {
    return decode<NodeRecord>(encode(old))->drain_kind;
  };
  EXPECT_EQ(kind({}), DrainKind::kNone);
  EXPECT_EQ(kind({.drained = true, .reason = "Not responding"}), DrainKind::kAbsence);
  EXPECT_EQ(kind({.drained = true, .reason = "Node unexpectedly rebooted"}), DrainKind::kAbsence);
  EXPECT_EQ(kind({.drained = true, .reason = "fan"}), DrainKind::kLasting);
}

TEST(Codec, SendsARefusalsCodeAsSlurmsWords) {
  const auto sent = [](const Refusal& refusal) {
    return decode<Refusal>(encode(refusal))->message;
  };
  EXPECT_EQ(sent({.message = kInvalidJobId}).text, "Invalid job id specified");
  EXPECT_EQ(sent({.message = "Invalid job id specified"}).code, kInvalidJobId);
  EXPECT_EQ(sent({.message = "Something else"}).code, kInOtherWords);
  for (const RefusalWords& row : words_of(RefusalCode{}))
    EXPECT_EQ(sent({.message = row.value}).code, row.value) << row.word;
}

TEST(Codec, RefusesEveryTruncation) {
  const std::string bytes = encode(Request(Submit{.script = std::string(300, 'x')}));
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(decode<Request>(bytes.substr(0, size))) << size;
  }
}

TEST(Codec, RefusesAFewBytesThatStandForMuchMemory) {
  std::string empty_jobs;
  for (int count = 0; count < 100'000; ++count) empty_jobs.append("\x1a\x00", 2);
  EXPECT_EQ(decode<JobPage>(empty_jobs.substr(0, 200)).value().jobs.size(), 100);
  EXPECT_FALSE(decode<JobPage>(empty_jobs));
}

TEST(Codec, ReadsWhateverItHasWritten) {
  for (const size_t count : {600'000, 800'000}) {
    const Step step{.shares = std::vector<NodeShare>(count)};
    EXPECT_EQ(decode<Step>(encode(step)).value().shares.size(), count);
  }
}

}  // namespace
}  // namespace bulkhead
