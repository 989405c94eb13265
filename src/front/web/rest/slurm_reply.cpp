#include "front/web/rest/slurm_reply.h"

#include <algorithm>

#include "api/views/cells.h"
#include "api/views/json/envelope.h"
#include "base/text.h"
#include "base/version.h"

namespace bulkhead::front::inline web {
namespace {

constexpr size_t kMostRestWarnings = 100;

}  // namespace

SlurmReply::SlurmReply(RestVersion version, CallerView caller, std::string path)
    : version_(version), caller_(std::move(caller)), path_(std::move(path)) {}

void SlurmReply::add_object(std::string_view name, ItemKind kind,
                            const std::function<void(api::Document&)>& write) {
  out_.open_object(name);
  if (is_old()) {
    api::Document today(api::Document::Syntax::kJson);
    write(today);
    today.close();
    write_in_old_shape(out_, kind, today.take());
  } else {
    write(out_);
  }
  out_.close();
}

void SlurmReply::end_listing(UnixTime now) {
  out_.close();
  if (!is_old()) api::write_amount(out_, "last_update", now);
}

void SlurmReply::add_submitted(const Submitted& submitted) {
  const auto write = [&] {
    out_.number("job_id", submitted.job);
    out_.text("step_id", is_old() ? "BATCH" : "batch");
    out_.text("job_submit_user_msg", join(submitted.messages, "\n"));
  };
  write();
  if (is_old()) return;
  // Where clients of v0.0.40 and v0.0.41 look.
  out_.open_object("result");
  write();
  out_.close();
}

void SlurmReply::add_statuses(const Changed& changed) {
  if (is_old()) return;
  out_.open_list("status");
  for (const auto& [subject, refusal] : changed.exceptions) {
    out_.open_object();
    out_.text("error/string", refusal.message.text);
    out_.number("error/code", error_number_of(refusal.message.code));
    out_.text("error/message", refusal.detail_or_message());
    out_.text("step_id", subject);
    api::write_amount(out_, "job_id",
                      parse_number<JobId>(subject.substr(0, subject.find_first_of("_."))));
    out_.close();
  }
  out_.close();
}

void SlurmReply::write_old_meta() {
  out_.open_object("meta");
  out_.text("plugin/type", format("openapi/{}", version_.name));
  out_.text("plugin/name", "Bulkhead");
  const std::vector<std::string_view> version = split(kSlurmVersion, '.');
  out_.number("Slurm/version/major", parse_number<int64_t>(version[0]));
  out_.number("Slurm/version/minor", parse_number<int64_t>(version[1]));
  out_.number("Slurm/version/micro", parse_number<int64_t>(version[2]));
  out_.text("Slurm/release", kSlurmVersion);
  out_.close();
}

std::string SlurmReply::finish(const std::vector<Refusal>& errors) {
  if (is_old()) {
    write_old_meta();
  } else {
    api::write_meta(
        out_, {.plugin = path_.starts_with("/slurmdb") ? "openapi/slurmdbd" : "openapi/slurmctld",
               .parser = version_.name,
               .user = caller_.name,
               .group = api::cached_group_name(caller_.gid),
               .cluster = caller_.cluster});
  }
  out_.open_list("errors");
  for (const Refusal& error : errors) {
    out_.open_object();
    write_web_error(out_, error.message, error.detail, path_);
    // These versions name the number in three ways.
    if (is_old()) out_.number("error_code", error_number_of(error.message.code));
    if (is_old()) out_.number("errno", error_number_of(error.message.code));
    out_.close();
  }
  out_.close();
  if (warnings_.size() > kMostRestWarnings) {
    warnings_[kMostRestWarnings] = format("and {} more", warnings_.size() - kMostRestWarnings);
    warnings_.resize(kMostRestWarnings + 1);
  }
  out_.open_list("warnings");
  for (const std::string& warning : warnings_) {
    out_.open_object();
    out_.text("description", warning);
    out_.text("source", path_);
    out_.close();
  }
  out_.close();
  out_.close();
  return out_.take();
}

WebResponse SlurmReply::respond(const std::vector<Refusal>& errors) {
  return {.status = errors.empty() ? 200 : http_status_of(errors.front()), .body = finish(errors)};
}

}  // namespace bulkhead::front::inline web
