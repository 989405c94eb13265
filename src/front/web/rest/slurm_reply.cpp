#include "front/web/rest/slurm_reply.h"

#include "api/views/cells.h"
#include "api/views/json/envelope.h"
#include "base/text.h"
#include "base/version.h"

namespace bulkhead::front::inline web {

void SlurmReply::add_object(std::string_view name, ItemKind kind,
                            const std::function<void(api::Document&)>& write) {
  out_.open_object(name);
  if (is_old()) {
    api::Document today(api::Document::Syntax::kJson);
    write(today);
    write_in_old_shape(out_, kind, today.finish());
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
  // Where clients of v0.0.40 and v0.0.41 look.
  if (!is_old()) out_.object("result", write);
}

void SlurmReply::add_statuses(const Changed& changed) {
  if (is_old()) return;
  out_.objects("status", changed.exceptions, [&](const Unchanged& exception) {
    const auto& [subject, refusal] = exception;
    out_.text("error/string", refusal.message.text);
    out_.number("error/code", error_number_of(refusal.message.code));
    out_.text("error/message", refusal.detail_or_message());
    out_.text("step_id", subject);
    api::write_amount(out_, "job_id",
                      parse_number<JobId>(subject.substr(0, subject.find_first_of("_."))));
  });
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
  out_.objects("errors", errors, [&](const Refusal& error) {
    write_web_error(out_, error.message, error.detail, path_);
    // These versions name the number in three ways.
    if (is_old()) out_.number("error_code", error_number_of(error.message.code));
    if (is_old()) out_.number("errno", error_number_of(error.message.code));
  });
  constexpr size_t kMostRestWarnings = 100;
  if (warnings_.size() > kMostRestWarnings) {
    warnings_[kMostRestWarnings] = format("and {} more", warnings_.size() - kMostRestWarnings);
    warnings_.resize(kMostRestWarnings + 1);
  }
  out_.objects("warnings", warnings_, [&](const std::string& warning) {
    out_.text("description", warning);
    out_.text("source", path_);
  });
  return out_.finish();
}

WebResponse SlurmReply::respond(const std::vector<Refusal>& errors) {
  return {.status = errors.empty() ? 200 : http_status_of(errors.front()), .body = finish(errors)};
}

WebResponse SlurmReply::respond_by(bool is_long,
                                   std::function<bool(SlurmReply&, const SendBytes&)> write) {
  WebResponse response;
  if (is_long) {
    response.stream = [reply = *this, write = std::move(write)](const SendBytes& send) mutable {
      return write(reply, send);
    };
  } else {
    write(*this, [&](std::string_view text) {
      response.body += text;
      return true;
    });
  }
  return response;
}

bool SlurmReply::send_some(const SendBytes& send) {
  constexpr size_t kPiece = 128 << 10;  // it is still in the processor's cache
  return send(out_.take_piece(kPiece));
}

}  // namespace bulkhead::front::inline web
