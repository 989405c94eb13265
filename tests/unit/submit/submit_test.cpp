#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <csignal>
#include <set>

#include "api/submit/batch_script.h"
#include "api/submit/context.h"
#include "base/text.h"
#include "scratch_directory.h"

namespace bulkhead::api {
namespace {

std::vector<std::string> words_of(std::string_view line) {
  const std::vector<std::string_view> words = split_words(line);
  return {words.begin(), words.end()};
}

JobSpec spec_of(std::string_view line) {
  return parse_option_words(words_of(line)).value().submit.spec;
}

std::string error_of(std::string_view line) {
  const auto options = parse_option_words(words_of(line));
  return options ? "none" : format("{} {}", options.error().status, options.error().message);
}

std::string script_error(std::string_view line) {
  const auto directives = read_directives(format("#!/bin/sh\n{}\n", line), "job.sh");
  return directives ? "none" : directives.error().message;
}

// Runs in an environment that holds only what the test sets.
class Submission : public testing::Test {
 protected:
  void SetUp() override { clearenv(); }
  void TearDown() override {
    clearenv();
    set(saved_);
  }

  static void set(const Environment& entries) {
    for (const std::string& entry : entries) {
      const std::string name(variable_name(entry));
      setenv(name.c_str(), entry.c_str() + name.size() + 1, 1);
    }
  }

  static JobOptions read(JobCommand command, const std::string& line) {
    ScannedWords typed;
    EXPECT_TRUE(scan_words(command, words_of(line), typed));
    std::vector<GivenOption> given;
    return gather_options(command, std::move(typed), given).value();
  }

  ScratchDirectory folder;

 private:
  Environment saved_ = current_environment();
};

TEST(OptionTable, HasNoNameOrLetterTwice) {
  for (const JobCommand command : {JobCommand::kSbatch, JobCommand::kSalloc, JobCommand::kSrun}) {
    std::set<std::string> seen;
    const std::string help = help_text(command);
    for (const Option* option : options_of(command)) {
      EXPECT_TRUE(seen.insert(option->name).second) << option->name;
      EXPECT_TRUE(option->letter == 0 || seen.insert({option->letter}).second) << option->letter;
      EXPECT_NE(help.find(format("--{}", option->name)), help.npos) << option->name;
    }
  }
}

TEST(OptionWords, TakeAbbreviationsAndStopAtTheCommand) {
  const JobOptions options =
      parse_option_words(
          words_of("--out=log -c2 --mem 4gb -t 0 --signal B:usr2@30 --retry-mem=1.5x -- ls -l"))
          .value();
  const JobSpec& spec = options.submit.spec;
  EXPECT_EQ(spec.streams.output, "log");
  EXPECT_EQ(spec.resources.cpus_per_task, 2U);
  EXPECT_EQ(spec.resources.memory_per_node_mb, 4096U);
  EXPECT_EQ(spec.time_limit_minutes, kNoTimeLimit);
  EXPECT_TRUE(spec.warning.batch_only && spec.warning.signal == SIGUSR2 &&
              spec.warning.seconds_before == 30);
  EXPECT_TRUE(spec.memory_retry.percent == 150 && spec.memory_retry.tries_left == 3);
  EXPECT_EQ(options.command, words_of("ls -l"));
}

TEST(OptionWords, ErrorsHaveSlurmsWordsAndStatus) {
  const std::pair<const char*, const char*> cases[] = {
      {"--time=soon", "255 Invalid --time specification"},
      {"-n many", "1 Invalid numeric value \"many\" for --ntasks."},
      {"--mem=1G --mem-per-cpu=1G", "1 --mem, --mem-per-cpu, and --mem-per-gpu are mutually"},
      {"-H --job_name=x", "255 unrecognized option '--job_name=x'; did you mean '--job-name'?"},
      {"--me=1", "255 option '--me' is ambiguous"},
      {"-J", "255 option requires an argument -- 'J'"},
      {"-Hz", "255 invalid option -- 'z'"},
      {"--hold=1", "255 option '--hold' doesn't allow an argument"},
      {"--x11", "255 --x11 is not supported: "},
      {"--mail-type=SOON", "255 Invalid --mail-type specification"},
      {"-m block:plane", "255 Invalid --distribution specification"},
      {"--hint=fast", "1 Invalid --hint specification"},
      {"-B 2:x", "1 Invalid numeric value \"x\""},
      {"--gpus-per-socket=1", "1 --gpus-per-socket option requires --sockets-per-node"},
      {"-N1 -n5 --gpus=2 --ntasks-per-gpu=2", "1 --ntasks-per-gpu=2 for 2 GPUs"},
      {"-N3 --gpus=2", "1 Failed to validate job spec, --gpus < -N"},
      {"-n 2000000000 -c 4", "1 the request is for more than"},
  };
  for (const auto& [line, start] : cases)
    EXPECT_TRUE(error_of(line).starts_with(start)) << error_of(line);
}

TEST(OptionWords, HintsLeaveANote) {
  EXPECT_EQ(spec_of("--stepmgr").notes,
            std::vector<std::string>{"--stepmgr is not supported, and has no effect"});
  EXPECT_TRUE(spec_of("--no-kill=OFF").notes.empty());
}

TEST(OptionWords, TheLastMailTypeWins) {
  const JobSpec spec = spec_of("--mail-type=END --mail-type=begin,Fail --mail-user=a@b");
  EXPECT_EQ(spec.mail, (Mail{kMailBegin | kMailFail, "a@b"}));
  EXPECT_EQ(spec.notes.size(), 1U);
}

TEST(OptionWords, ShapeTheRequest) {
  const Resources request =
      spec_of("-B 2:*:1 --tmp=2G --exclusive=user --prefer=fast --tres-per-task=cpu=4,gres/gpu:1")
          .resources;
  EXPECT_TRUE(request.sockets_per_node == 2 && request.cores_per_socket == 0 &&
              request.threads_per_core == 1);
  EXPECT_TRUE(request.exclusive_to_user && !request.exclusive);
  EXPECT_TRUE(request.tmp_disk_mb == 2048 && request.preference == "fast" &&
              request.cpus_per_task == 4);
  EXPECT_EQ(to_string(request.gres), "gpu:1");
  EXPECT_EQ(spec_of("--hint=nomultithread").resources.threads_per_core, 1U);
  EXPECT_EQ(spec_of("--hint=nomultithread --threads-per-core=2").resources.threads_per_core, 2U);
  EXPECT_EQ(spec_of("--gpus=2 --ntasks-per-gpu=3").resources.tasks, 6U);
  EXPECT_EQ(spec_of("-n6 --ntasks-per-gpu=3").resources.gpus, 2U);
  EXPECT_EQ(spec_of("--time-min=1:30:00").least_minutes, 90U);
}

TEST(OptionWords, AnyValueIsTakenOrExplained) {
  const std::vector<const Option*> options = options_of(JobCommand::kSbatch);
  EXPECT_TRUE(rc::check([&] {
    std::string value;
    for (int count = *rc::gen::inRange(0, 5); count > 0; --count) {
      value += *rc::gen::element("0", "1", "99999999999", "-", ":", ",", "@", "x", "G", "[", "B");
    }
    for (const Option* option : options) {
      const auto read = parse_option_words({format("--{}={}", option->name, value)});
      RC_ASSERT(read || (read.error().status != 0 && !read.error().message.empty()));
    }
  }));
}

TEST(Directives, QuotedTextArrivesUnchanged) {
  EXPECT_TRUE(rc::check([] {
    std::string text;
    std::string quoted;
    for (int count = *rc::gen::inRange(0, 20); count > 0; --count) {
      const char c = *rc::gen::elementOf(std::string("a #'\"\\$-\t"));
      text += c;
      quoted += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    }
    const auto read = read_directives(format("#SBATCH --comment \"{}\" # note", quoted), "job.sh");
    RC_ASSERT(read.value().options.at(0).value == text);
  }));
}

TEST(Directives, MistakesNameTheLineAndTheCharacter) {
  const std::pair<const char*, const char*> cases[] = {
      {"#SBATCH --job-name=two words", "words (put a value with spaces in quotes)"},
      {"#SBATCH \u2013mem=1G", "an en dash (U+2013)"},
      {"#SBATCH --job\u2011name=x", "a no-break hyphen (U+2011)"},
      {"#SBATCH -n\u00A02", "a no-break space (U+00A0)"},
      {"#SBATCH -J 'open", "a ' is not closed"},
  };
  for (const auto& [line, cause] : cases) {
    const std::string error = script_error(line);
    EXPECT_TRUE(error.starts_with("job.sh:2: ") && error.find(cause) != error.npos) << error;
  }
  EXPECT_EQ(script_error("#SBATCH -J a\u2013b # \u00A0"), "none");
}

TEST(Directives, LinesThatSlurmPassesOverGetAWarning) {
  for (const char* script :
       {"# SBATCH -n 2", "#sbatch -n 2", " #SBATCH -n 2", "set -e\n#SBATCH -n 2"}) {
    const Directives read = read_directives(script, "job.sh").value();
    EXPECT_TRUE(read.options.empty() && read.warnings.size() == 1) << script;
  }
  for (const char* script :
       {"##SBATCH -n 2", "# sbatch runs this", "#", "cat <<END\n#SBATCH -n 2\nEND"}) {
    const Directives read = read_directives(script, "job.sh").value();
    EXPECT_TRUE(read.options.empty() && read.warnings.empty()) << script;
  }
  EXPECT_EQ(read_directives("#SBATCH -J $1_train", "job.sh").value().warnings.size(), 1U);
}

TEST_F(Submission, ScriptsAreCleanedOrRefused) {
  EXPECT_EQ(load_script(folder.write("a", "\uFEFF#!/bin/sh\r\ntrue\r\n")).value(),
            "#!/bin/sh\ntrue\n");
  for (const std::string& text : {std::string(), std::string("true\n"), std::string("#!\0", 3),
                                  "#!" + std::string(kLargestScript, 'x')}) {
    EXPECT_EQ(load_script(folder.write("a", text)).error().status, 1);
  }
}

TEST_F(Submission, CommandLineBeatsVariablesBeatScript) {
  const std::string script =
      folder.write("job.sh", "#!/bin/sh\n#SBATCH -A script -p script -q script --mem=1G\n");
  set({"SBATCH_ACCOUNT=variable", "SBATCH_PARTITION=variable", "SLURM_NTASKS=9"});
  const JobSpec spec =
      read(JobCommand::kSbatch, "-A typed --mem-per-cpu=5 " + script + " -n 5").submit.spec;
  EXPECT_EQ(join({spec.account, spec.partition, spec.qos, spec.name}, " "),
            "typed variable script job.sh");
  EXPECT_EQ(spec.resources, Resources{.memory_per_cpu_mb = 5});
  EXPECT_EQ(spec.arguments, words_of("-n 5"));
}

TEST_F(Submission, AStepInheritsItsJobsRequestAndNotItsName) {
  set({"SLURM_JOB_ID=7", "SLURM_JOB_NAME=parent", "SLURM_NTASKS=4", "SLURM_JOB_NUM_NODES=2",
       "SLURM_CPUS_PER_TASK=3", "SLURM_MEM_PER_NODE=10"});
  JobOptions step = read(JobCommand::kSrun, "/bin/hostname");
  EXPECT_EQ(step.step.job, 7U);
  EXPECT_FALSE(step.step.exact);
  EXPECT_EQ(step.submit.spec.name, "hostname");
  EXPECT_EQ(step.submit.spec.resources, (Resources{.min_nodes = 2,
                                                   .max_nodes = 2,
                                                   .tasks = 4,
                                                   .cpus_per_task = 3,
                                                   .memory_per_node_mb = 10}));

  step = read(JobCommand::kSrun, "-n1 --exclusive true");
  EXPECT_TRUE(step.step.exact);
  EXPECT_EQ(join(step.submit.spec.notes, ""),
            "can't run 1 processes on 2 nodes, setting nnodes to 1");
  EXPECT_EQ(step.submit.spec.resources, (Resources{.min_nodes = 1,
                                                   .max_nodes = 1,
                                                   .tasks = 1,
                                                   .cpus_per_task = 3,
                                                   .memory_per_node_mb = 10}));

  step = read(JobCommand::kSrun, "--jobid=8 true");
  EXPECT_EQ(step.step.job, 8U);
  EXPECT_EQ(step.submit.spec.resources, Resources{});
}

TEST_F(Submission, ExportChoosesTheVariables) {
  set({"ONE=1", "TWO=2", "SLURM_CONF=x", "SLURM_MEM_PER_NODE=10"});
  const auto exported = [](const std::string& list, bool for_new_job) {
    return join(
        exported_environment(read(JobCommand::kSrun, "--export=" + list + " true"), for_new_job),
        " ");
  };
  EXPECT_EQ(exported("ALL,ONE=x,NEW=y", true), "ONE=1 TWO=2 SLURM_CONF=x NEW=y");
  EXPECT_EQ(exported("TWO,NEW='a,b'", true), "TWO=2 SLURM_CONF=x NEW=a,b");
  EXPECT_EQ(exported("NONE", false), "SLURM_CONF=x SLURM_MEM_PER_NODE=10");
  const auto logs_in = [](const std::string& options) {
    return read(JobCommand::kSbatch, options + " --wrap=true").submit.spec.launch.login_environment;
  };
  EXPECT_TRUE(logs_in("--export=NONE") && logs_in("--export=ONE") && logs_in("--get-user-env=9L"));
  EXPECT_FALSE(logs_in("--export=NIL") || logs_in("--export=ALL,A=1") || logs_in(""));
}

}  // namespace
}  // namespace bulkhead::api
