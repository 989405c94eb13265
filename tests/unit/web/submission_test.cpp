#include "front/web/rest/submission.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "api/changes/edits.h"
#include "base/text.h"
#include "front/web/rest/job_field_table.h"
#include "front/web/rest/job_fields.h"

namespace bulkhead::front {
namespace {

const CallerView kCaller{.uid = 7, .gid = 7, .name = "ann", .cluster = "test"};

Result<Submit> submit_body(const std::string& body) {
  SlurmReply reply({"v0.0.43"}, kCaller, "");
  const auto only_job = [](const Request& request) { return std::get<Submit>(request); };
  return read_submission(body, kCaller, reply).map(only_job).map_error([](const Refusal& refusal) {
    return Error{refusal.message.text};
  });
}

Result<Submit> submit_fields(const std::string& fields) {
  return submit_body(R"({"script": "#!/bin/sh\n", "job": {"cwd": "/w", )" + fields + "}}");
}

bool is_job_or_reason(const Result<Submit>& submit) {
  return submit ? submit->spec.work_dir.starts_with('/') : !submit.error().message.empty();
}

// Fields, and the options of sbatch that mean the same.
constexpr std::pair<const char*, const char*> kAlike[] = {
    {R"("nodes": [2, 4])", "-N2-4"},
    {R"("nodes": "2-4", "tasks": {"set": true, "number": 8})", "-N2-4 -n8"},
    {R"("minimum_nodes": 2, "maximum_nodes": 3)", "-N2-3"},
    {R"("minimum_nodes": false, "nodes": 2.0)", "-N2"},
    {R"("tasks": 2, "minimum_cpus": 6)", "-n2 -c3"},
    {R"("time_limit": {"set": false, "infinite": true, "number": 0})", "-t0"},
    {R"("time_limit": {"set": false, "number": 9}, "qos": "", "nice": null, "argv": [])", ""},
    {R"("time_limit": "1:30:00", "memory_per_node": "2G")", "-t90 --mem=2048"},
    {R"("cpus-per-task": 2, "mem_per_cpu": 5)", "-c2 --mem-per-cpu=5"},
    {R"("tres_per_node": "gres/gpu:a100=2")", "--gres=gpu:a100:2"},
    {R"("tres_per_job": "gres:gpu:2", "cpus_per_tres": "gres/gpu:3")", "-G2 --cpus-per-gpu=3"},
    {R"("shared": ["none"], "requeue": false, "hold": false)", "--exclusive --no-requeue"},
    {R"("exclusive": "user", "open_mode": ["APPEND"])", "--exclusive=user --open-mode=append"},
    {R"("kill_warning_signal": "USR1", "kill_warning_delay": 9, "kill_warning_flags": ["BATCH_JOB"])",
     "--signal=B:USR1@9"},
    {R"("mail_type": ["END", "TIME=90%"])", "--mail-type=END,TIME_LIMIT_90"},
    {R"("flags": ["NO_KILL_INVALID_DEPENDENCY"])", "--kill-on-invalid-dep=no"},
    {R"("required_nodes": ["a", "b[1-2]"], "begin_time": 0)", "-wa,b1,b2"},
    {R"("deadline": 2000000000, "distribution_plane_size": 2)",
     "--deadline=uts2000000000 -mplane=2"},
};

TEST(Submission, MeansWhatSbatchMeans) {
  for (const auto& [fields, options] : kAlike) {
    const auto submit = submit_fields(fields);
    ASSERT_TRUE(submit) << fields << ": " << submit.error().message;
    const std::vector<std::string_view> words = split_words(options);
    JobSpec expected = api::parse_option_words({words.begin(), words.end()})->submit.spec;
    expected.name = "sbatch";
    expected.work_dir = expected.submit_dir = "/w";
    expected.submit_host = submit->spec.submit_host;
    EXPECT_TRUE(submit->spec == expected) << fields;
    EXPECT_FALSE(submit->hold);
  }
}

TEST(Submission, EveryFieldNamesAnOptionAndAKeyThatExist) {
  const std::vector<const api::Option*> options = api::options_of(api::JobCommand::kSbatch);
  for (const JobField& field : job_field_table()) {
    const auto is_named = [&](const api::Option* option) { return field.option == option->name; };
    EXPECT_EQ(std::count_if(options.begin(), options.end(), is_named), field.help.empty() ? 1 : 0)
        << field.names;
    if (field.key.empty()) continue;
    const auto edits = api::read_job_edits({{std::string(field.key), "1"}},
                                           {.spec = std::make_shared<JobSpec>()}, 0);
    EXPECT_TRUE(edits || edits.error().message.find("Invalid") != std::string::npos)
        << field.names << ": " << edits.error().message;
  }
}

RC_GTEST_PROP(Submission, AnyBodyGivesAJobOrAReason, (const std::string& text)) {
  for (const auto& submit : {submit_body(text), submit_fields(text)})
    RC_ASSERT(is_job_or_reason(submit));
}

RC_GTEST_PROP(Submission, AnyValuesGiveAJobOrAReason, ()) {
  const std::vector<std::string> values = {"0",
                                           "1",
                                           "-1",
                                           "2.5",
                                           "1e300",
                                           "99999999999999999999",
                                           "true",
                                           "false",
                                           "null",
                                           "[]",
                                           "{}",
                                           "[1, 2]",
                                           "[[1]]",
                                           R"("")",
                                           R"("-")",
                                           R"([""])",
                                           R"("x")",
                                           R"("gres/gpu:2")",
                                           R"("/a")",
                                           R"({"a": 1})",
                                           R"({"infinite": true})",
                                           R"({"set": true})",
                                           R"({"number": {"number": 1}})"};
  std::vector<std::string> members;
  for (int count = *rc::gen::inRange(1, 4); count > 0; --count) {
    const JobField& field = job_field_table()[*rc::gen::resize(
        100, rc::gen::inRange<size_t>(0, job_field_table().size()))];
    members.push_back(format("\"{}\": {}", field.name(), *rc::gen::elementOf(values)));
  }
  const auto submit = submit_fields(join(members, ", "));
  RC_ASSERT(is_job_or_reason(submit));
}

}  // namespace
}  // namespace bulkhead::front
