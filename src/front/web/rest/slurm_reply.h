// A reply in slurmrestd's form: its own members, then meta, errors and warnings.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "api/views/json/document.h"
#include "base/result.h"
#include "front/web/rest/old_shapes.h"
#include "front/web/route.h"

namespace bulkhead::front::inline web {

struct RestVersion {
  std::string_view name;
  bool is_old = false;  // from before numbers became objects
};

using RestWarnings = std::vector<std::string>;

class SlurmReply {
 public:
  SlurmReply(RestVersion version, CallerView caller, std::string path)
      : version_(version), caller_(std::move(caller)), path_(std::move(path)) {}

  bool is_old() const { return version_.is_old; }
  api::Document& out() { return out_; }
  RestWarnings& warnings() { return warnings_; }

  // `write` writes today's members. In a list, the name is "".
  void add_object(std::string_view name, ItemKind kind,
                  const std::function<void(api::Document&)>& write);
  // Closes the list that is open.
  void end_listing(UnixTime now);
  void add_submitted(const Submitted& submitted);
  // Of the jobs that a signal did not reach.
  void add_statuses(const Changed& changed);

  // The text that out() has not given yet.
  std::string finish(const std::vector<Refusal>& errors = {});
  // Its status is that of the first error.
  WebResponse respond(const std::vector<Refusal>& errors = {});
  // `write` adds to the reply, and sends it. A long one is written while it is sent.
  WebResponse respond_by(bool is_long, std::function<bool(SlurmReply&, const SendBytes&)> write);
  // Sends what has been written, if that is worth a call.
  bool send_some(const SendBytes& send);

 private:
  void write_old_meta();

  RestVersion version_;
  CallerView caller_;
  std::string path_;
  api::Document out_{api::Document::Syntax::kJson};
  RestWarnings warnings_;
};

// A fault of the request, found before the controller was asked.
template <class T>
api::Answer<T> as_answer(Result<T> result) {
  return std::move(result).map_error(
      [](Error error) { return Refusal{.message = std::move(error.message)}; });
}

}  // namespace bulkhead::front::inline web
