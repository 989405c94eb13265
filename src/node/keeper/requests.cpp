#include "node/keeper/requests.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/conduit.h"
#include "base/files.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "node/keeper/task.h"
#include "wire/login_protocol.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr size_t kSrunDescriptors = 4;
constexpr size_t kVisitorDescriptors = 2;
constexpr size_t kMostEarlyAttachments = 256;  // each holds descriptors
constexpr size_t kMostCopies = 16;             // each is a process with a cgroup

const Refusal kNotYet{RefusalKind::kUnavailable, "The job is suspended, starting or busy"};

timespec time_at(int64_t nanoseconds) {
  constexpr int64_t kSecond = 1'000'000'000;
  const int64_t fraction = (nanoseconds % kSecond + kSecond) % kSecond;
  return {(nanoseconds - fraction) / kSecond, fraction};
}

Result<> fill(int source, const Fd& target, const CopyFile& request) {
  BH_LET(Conduit conduit, Conduit::make());
  for (uint64_t left = request.size; left > 0;) {
    const size_t count = conduit.load(source, left).value_or(0);
    if (count == 0) return fail("the file ended {} bytes early", left);
    BH_TRY(conduit.write_to(target.get()));
    left -= count;
  }
  const timespec times[] = {time_at(request.access_ns), time_at(request.change_ns)};
  if (fchmod(target.get(), request.mode & 0777) != 0 ||
      (request.keeps_times && futimens(target.get(), times) != 0)) {
    return fail_errno("cannot set the file's mode and times");
  }
  return {};
}

// Writes sbcast's file from the pipe `source`. It appears under its name whole or not at all.
Result<> copy_file(int source, const CopyFile& request) {
  const std::string& path = request.path;
  const auto refuse = [&](int code) { return system_failure(code, "cannot write " + path); };
  if (!request.replaces && exists(path)) return refuse(EEXIST);
  const std::string draft = format("{}/.sbcast.{}", parent_of(path), random_text(10));
  // Where the file system can, the copy has no name until it is whole, so a kill leaves nothing.
  Result<Fd> target = Fd(open(parent_of(path).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600));
  const bool is_nameless = static_cast<bool>(*target);
  if (!is_nameless) target = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
  if (!target) return refuse(target.error().system_code);
  Result<> outcome = fill(source, *target, request);
  const std::string handle = format("/proc/self/fd/{}", target->get());
  if (outcome && is_nameless &&
      linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    outcome = refuse(errno);
  }
  if (outcome && rename(draft.c_str(), path.c_str()) != 0) outcome = refuse(errno);
  if (!outcome) unlink(draft.c_str());
  return outcome;
}

}  // namespace

void UserRequests::attach(SrunAttachment attachment) {
  const AttachFor& message = attachment.message;
  const AttachStep& request = message.request;
  if (!setting_.serves(message.uid)) return uplink_.answer(message.client, access_denied());
  if (attachment.descriptors.size() != kSrunDescriptors || request.command.empty() ||
      request.step >= kFirstInternalStep || early_attachments_.size() >= kMostEarlyAttachments) {
    return uplink_.answer(message.client,
                          Refusal{.message = "The request to start a step is malformed"});
  }
  if (!steps_.was_granted(request.step)) {
    early_attachments_[request.step] = std::move(attachment);
    return;
  }
  uplink_.answer(message.client, Changed{});
  steps_.attach(std::move(attachment));
}

void UserRequests::note_grant(StepId step) {
  if (auto early = early_attachments_.extract(step)) attach(std::move(early.mapped()));
}

void UserRequests::visit(const VisitFor& visit, std::vector<Fd> descriptors) {
  if (!setting_.serves(visit.uid)) return uplink_.answer(visit.client, access_denied());
  if (descriptors.size() != kVisitorDescriptors)
    return uplink_.answer(visit.client, Refusal{.message = "The request is malformed"});
  const Overloaded serve{
      [&](const ViewStep& request) { return admit_viewer(request.step, std::move(descriptors)); },
      [&](const CopyFile& request) { return start_copy(request, descriptors); },
  };
  uplink_.answer(visit.client, std::visit(serve, visit.request.body));
}

Reply UserRequests::admit_viewer(StepId step, std::vector<Fd> sockets) {
  if (step >= kFirstInternalStep)
    return Refusal{.message = "Only a step of srun can be attached to"};
  const StepRun* run = steps_.find(step);
  if (run == nullptr) return steps_.was_granted(step) ? step_is_not_running() : kNotYet;
  if (!run->started) return kNotYet;
  if (!run->tell_helper({NewViewer{}}, std::move(sockets))) return step_is_not_running();
  return Changed{};
}

Reply UserRequests::start_copy(const CopyFile& request, const std::vector<Fd>& descriptors) {
  const Readiness readiness = steps_.readiness();
  if (readiness == Readiness::kEnding) return Refusal{RefusalKind::kAlreadyEnded, kJobIsOver};
  if (readiness != Readiness::kReady || steps_.count_internal() >= kMostCopies) return kNotYet;
  const int source = descriptors[0].get();
  const int word = descriptors[1].get();
  steps_.start_internal({source, word}, kNever, [&] {
    const Result<> copied =
        become_owner(setting_).and_then([&] { return copy_file(source, request); });
    (void)write_all(word, (copied ? "" : printable(copied.error().message)) + "\n");
  });
  return Changed{};
}

void UserRequests::admit_login(const AdoptFor& login, std::vector<Fd> descriptors) {
  if (descriptors.size() != 1) return;
  const Readiness readiness = steps_.readiness();
  LoginAnswer reply;
  std::vector<Fd> ways_in;
  if (login.uid != setting_.spec().uid) {
    reply.reason = "it is another user's";
  } else if (readiness == Readiness::kEnding) {
    reply.reason = "it is ending";
  } else if (readiness == Readiness::kSuspended) {
    reply.reason = "it is suspended";
  } else if (readiness == Readiness::kStarting) {
    reply = {LoginVerdict::kNotYet, "it is still starting"};
  } else if (Result<Entrance> entrance = compartment_.open_for_login(); !entrance) {
    reply = {LoginVerdict::kNoEntrance, entrance.error().message};
  } else {
    reply = {LoginVerdict::kAdmitted, "", entrance->cgroups.size(), setting_.job_environment({})};
    (void)spool_.note({LoginAdmitted{}});
    unset_variable(reply.variables, "PATH");
    ways_in = std::move(entrance->cgroups);
    for (Fd& space : entrance->namespaces) ways_in.push_back(std::move(space));
  }
  Channel module(std::move(descriptors[0]));
  module.queue(reply.pack(), std::move(ways_in));
  module.flush();
}

}  // namespace bulkhead::node::inline keeper
