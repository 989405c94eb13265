// bulkhead-submit-many [--chain|--unlike] COUNT SBATCH-ARGUMENT...: submits what sbatch would,
// COUNT times over one connection, without waiting for each reply. Prints the ids in the order of
// the replies. With --chain, the id that ends --dependency counts up. If that is the cluster's
// latest job and nobody else submits, each job depends on the one before it. With --unlike, each
// job draws its name, tasks, time limit, memory and nice value as in bench/wide.
#include <unistd.h>

#include <algorithm>
#include <random>

#include "api/submit/context.h"
#include "base/text.h"
#include "front/cli/submit/read_options.h"
#include "front/console/console.h"
#include "wire/channel.h"
#include "wire/client_messages.h"
#include "wire/codec.h"
#include "wire/state_paths.h"
#include "wire/unix_socket.h"

namespace bulkhead {
namespace {

constexpr std::chrono::minutes kPatience(5);

std::string next_frame(Request& request) {
  std::get<Submit>(request).key = api::make_request_key();
  return encode(FromClient{.body = Opaque{encode(request)}});
}

void count_up(std::string& dependency) {
  const size_t digits = dependency.find_last_not_of("0123456789") + 1;
  const JobId id = parse_number<JobId>(dependency.substr(digits)).value_or(0);
  dependency.replace(digits, std::string::npos, std::to_string(id + 1));
}

void draw_anew(JobSpec& spec, size_t number) {
  static std::minstd_rand dice(getpid());
  const auto between = [](uint32_t least, uint32_t most) {
    return std::uniform_int_distribution(least, most)(dice);
  };
  spec.name = format("job{}", number);
  spec.resources.tasks = between(1, 40);
  spec.time_limit_minutes = between(1, 2000);
  spec.resources.memory_per_node_mb = between(10, 3000);
  spec.nice = static_cast<int32_t>(between(0, 50));
  spec.submit_line =
      format("sbatch -Q -o /dev/null --wrap true -J {} -n {} -t {} --mem={} --nice={}", spec.name,
             spec.resources.tasks, *spec.time_limit_minutes, *spec.resources.memory_per_node_mb,
             spec.nice);
}

Result<> print_id(const Frame& frame) {
  const std::optional<Reply> reply = decode<Reply>(frame.payload);
  if (const auto* refusal = reply ? std::get_if<Refusal>(&*reply) : nullptr)
    return fail("{}", refusal->message.text);
  const auto* submitted = reply ? std::get_if<Submitted>(&*reply) : nullptr;
  if (submitted == nullptr) return fail("the controller's reply cannot be read");
  front::print(format("{}\n", submitted->job));
  return {};
}

Result<> submit_many(Request request, size_t count, std::string_view variety) {
  BH_LET(Fd socket, connect_to(StatePaths{find_state_directory()}.client_socket()));
  Channel agent(std::move(socket));
  const size_t window =
      std::clamp<size_t>(kLargestRequest / 2 / next_frame(request).size(), 1, kMostOpenRequests);
  for (size_t sent = 0, answered = 0; answered < count;) {
    for (; sent < count && sent - answered < window; ++sent) {
      if (variety == "--unlike") draw_anew(std::get<Submit>(request).spec, sent);
      agent.queue(next_frame(request));
      if (variety == "--chain") count_up(std::get<Submit>(request).dependency);
    }
    std::optional<Frame> frame = agent.receive(SteadyClock::now() + kPatience);
    if (!frame) return fail("no reply came after {} submissions", answered);
    for (; frame; frame = agent.take(), ++answered) BH_TRY(print_id(*frame));
  }
  return {};
}

Result<> run(int argc, char** argv) {
  const std::string_view variety = argc > 1 ? argv[1] : "";
  if (variety == "--chain" || variety == "--unlike") {
    --argc;
    ++argv;
  }
  const auto count = argc > 1 ? parse_number<size_t>(argv[1]) : std::nullopt;
  if (!count)
    return fail("usage: bulkhead-submit-many [--chain|--unlike] COUNT SBATCH-ARGUMENT...");
  auto options = front::read_job_options(api::JobCommand::kSbatch, argc - 1, argv + 1);
  if (!options) return fail("nothing was submitted");
  options->submit.environment = api::exported_environment(*options, true);
  return submit_many(std::move(options->submit), *count, variety);
}

}  // namespace
}  // namespace bulkhead

int main(int argc, char** argv) {
  bulkhead::front::set_command_name("bulkhead-submit-many");
  const auto outcome = bulkhead::run(argc, argv);
  if (!outcome) bulkhead::front::print_error("{}", outcome.error().message);
  return outcome && bulkhead::front::flush_output() ? 0 : 1;
}
