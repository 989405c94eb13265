// What the job's owner asks of a running job's keeper: sstat, sattach and sbcast.
#include <sys/prctl.h>
#include <unistd.h>

#include "base/overloaded.h"
#include "base/signals.h"
#include "base/text.h"
#include "model/refusal_words.h"
#include "node/contain/processes.h"
#include "node/keeper/copy_file.h"
#include "node/keeper/keeper.h"
#include "node/keeper/task.h"
#include "wire/codec.h"

namespace bulkhead {
namespace {

constexpr size_t kVisitorDescriptors = 2;
constexpr size_t kMostChores = 16;

const Refusal kNotRunning{RefusalKind::kAlreadyEnded, "The step is not running"};
const Refusal kNotYet{RefusalKind::kUnavailable, "The job is suspended, starting or busy"};

}  // namespace

void Keeper::answer(uint64_t client, const Reply& reply) {
  uplink_.send({ClientReply{client, encode(reply)}});
}

void Keeper::read_meter(const MeterFor& request) {
  if (!setting_.serves(request.uid)) return answer(request.client, access_denied());
  const auto run = steps_.find(request.request.step);
  if (run == steps_.end() || !run->second.started) return answer(request.client, kNotRunning);
  const CellUsage measured = compartment_.read_cell(run->first);
  Usage usage = to_usage(measured);
  usage.rss_bytes = measured.memory.need();
  answer(request.client, Metered{usage});
}

void Keeper::receive_visit(const VisitFor& visit, std::vector<Fd> descriptors) {
  if (!setting_.serves(visit.uid)) return answer(visit.client, access_denied());
  if (descriptors.size() != kVisitorDescriptors)
    return answer(visit.client, Refusal{.message = "The request is malformed"});
  const Overloaded serve{
      [&](const ViewStep& request) { return admit_viewer(request.step, std::move(descriptors)); },
      [&](const CopyFile& request) { return start_copy(request, descriptors); },
  };
  answer(visit.client, std::visit(serve, visit.request.body));
}

Reply Keeper::admit_viewer(StepId step, std::vector<Fd> sockets) {
  if (step >= kFirstChore) return Refusal{.message = "Only a step of srun can be attached to"};
  const auto run = steps_.find(step);
  if (run == steps_.end()) return step < next_grant_ ? kNotRunning : kNotYet;
  if (!run->second.started) return kNotYet;
  Channel helper(duplicate(run->second.report.get()).value_or(Fd()));
  helper.queue(encode(StepControl{NewViewer{}}), std::move(sockets));
  if (!helper.flush() || helper.unsent_bytes() > 0) return kNotRunning;
  return Changed{};
}

Reply Keeper::start_copy(const CopyFile& request, const std::vector<Fd>& descriptors) {
  if (ending_ || work_is_over()) return Refusal{RefusalKind::kAlreadyEnded, kJobIsOver};
  const auto chores =
      std::distance(steps_.lower_bound(kFirstChore), steps_.lower_bound(kBatchStep));
  if (!may_start_steps() || static_cast<size_t>(chores) >= kMostChores) return kNotYet;
  const int source = descriptors[0].get();
  const int word = descriptors[1].get();
  start_chore({source, word}, kNever, [&] {
    const Result<> copied =
        become_owner(setting_).and_then([&] { return copy_file(source, request); });
    (void)write_all(word, (copied ? "" : printable(copied.error().message)) + "\n");
  });
  return Changed{};
}

void Keeper::start_chore(const std::vector<int>& descriptors, Instant deadline,
                         const std::function<void()>& work) {
  StepId id = kFirstChore;
  while (steps_.contains(id)) ++id;
  StepRun& run = steps_[id] = {{.id = id}};
  start_step(run, std::nullopt, [&](int /*report*/) {
    close_all_except(descriptors);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    unblock_signals();
    work();
    clear_descendants();
    _exit(0);
  });
  if (steps_.contains(id)) steps_.at(id).deadline = deadline;
}

}  // namespace bulkhead
