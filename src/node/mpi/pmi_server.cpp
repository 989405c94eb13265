#include "node/mpi/pmi_server.h"

#include "base/text.h"
#include "wire/channel.h"

namespace bulkhead::node::inline mpi {
namespace {

constexpr size_t kLongestPmiName = 256;
constexpr size_t kLongestPmiKey = 64;
constexpr size_t kLongestPmiValue = 1024;
constexpr size_t kEntryOverhead = 128;
constexpr size_t kLongestShownText = 200;
constexpr std::string_view kMpichAddressPrefix = "-allgather-";
constexpr const char* kMappingKey = "PMI_process_mapping";

std::string field_of(const PmiMessage& request, std::string_view key) {
  return std::string(request.find(key).value_or(""));
}

bool is_valid_entry(const PmiMessage& request) {
  const auto key = request.find("key"), value = request.find("value");
  return key && value && !key->empty() && key->size() <= kLongestPmiKey &&
         value->size() <= kLongestPmiValue;
}

Failure unsupported_request(const PmiMessage& request) {
  if (request.command == "spawn") return fail("MPI_Comm_spawn, which needs mpirun");
  return fail("the unknown request \"{}\"",
              printable(request.command.substr(0, kLongestShownText)));
}

}  // namespace

PmiServer::PmiServer(const MpiWorld& world, MpiSender to_srun, size_t most_bytes)
    : name_(world.name),
      size_(std::to_string(count_ranks(world))),
      to_srun_(std::move(to_srun)),
      most_bytes_(most_bytes) {
  for (const uint32_t number : own_ranks(world)) ranks_.push_back({number});
  job_attributes_["universeSize"] = size_;
  // Without it, ranks find their neighbours by comparing host names.
  if (const std::string mapping = process_mapping(world); mapping.size() < kLongestPmiValue)
    values_[kMappingKey] = job_attributes_[kMappingKey] = mapping;
}

void PmiServer::hear(uint32_t local, std::string_view bytes) {
  Rank& rank = ranks_[local];
  if (rank.is_ignored) return;
  std::string_view rest = rank.unread.append(bytes);
  const auto serve_all = [&]() -> Result<> {
    while (!rank.is_ignored) {
      if (rank.is_released && !rest.starts_with("cmd=finalize") &&
          rest.size() <= kLongestPmiMessage)
        break;
      BH_LET(const std::optional<PmiMessage> request, take_pmi_message(rest, rank.version));
      if (!request) break;
      BH_TRY(rank.version == PmiVersion::kOne ? serve_pmi1(rank, *request)
                                              : serve_pmi2(rank, *request));
    }
    return {};
  };
  if (const Result<> served = serve_all(); !served) {
    rank.is_ignored = true;
    to_srun_(
        {MpiAbort{format("PMI cannot serve task {}: {}", rank.number, served.error().message), 1}});
  }
  rank.unread.erase(0, rank.unread.size() - rest.size());
}

Result<> PmiServer::serve_pmi1(Rank& rank, const PmiMessage& request) {
  const std::string& command = request.command;
  if (command == "barrier_in") return enter_barrier(rank, request);
  if (command == "init") {
    greet(rank, request);
  } else if (command == "get_maxes") {
    reply(rank, "maxes",
          {{"kvsname_max", std::to_string(kLongestPmiName)},
           {"keylen_max", std::to_string(kLongestPmiKey)},
           {"vallen_max", std::to_string(kLongestPmiValue)}});
  } else if (command == "get_appnum") {
    reply(rank, "appnum", {{"appnum", "0"}});
  } else if (command == "get_universe_size") {
    reply(rank, "universe_size", {{"size", size_}});
  } else if (command == "get_my_kvsname") {
    reply(rank, "my_kvsname", {{"kvsname", name_}});
  } else if (command == "put" && !is_valid_entry(request)) {
    reply(rank, "put_result", {{"rc", "-1"}, {"msg", "key_or_value_missing_or_too_long"}});
  } else if (command == "put") {
    BH_TRY(put(rank, request));
    reply(rank, "put_result");
  } else if (command == "get") {
    const auto found = values_.find(field_of(request, "key"));
    reply(rank, "get_result",
          found != values_.end() ? Fields{{"value", found->second}}
                                 : Fields{{"rc", "-1"}, {"msg", "key_not_found"}});
  } else if (command == "publish_name" || command == "unpublish_name" || command == "lookup_name") {
    reply(rank, command.substr(0, command.find('_')) + "_result",
          {{"rc", "-1"}, {"msg", "there_is_no_name_service"}});
  } else if (command == "finalize") {
    reply(rank, "finalize_ack");
    finish(rank);
  } else if (command == "abort") {
    abort_step(rank, request);
  } else {
    return unsupported_request(request);
  }
  return {};
}

Result<> PmiServer::serve_pmi2(Rank& rank, const PmiMessage& request) {
  const std::string& command = request.command;
  if (command == "kvs-fence") return enter_barrier(rank, request);
  if (command == "fullinit") {
    respond(rank, request,
            {{"pmi-version", "2"},
             {"pmi-subversion", "0"},
             {"rank", std::to_string(rank.number)},
             {"size", size_},
             {"appnum", "0"},
             {"debugged", "FALSE"},
             {"pmiverbose", "FALSE"}});
  } else if (command == "job-getid") {
    respond(rank, request, {{"jobid", name_}});
  } else if ((command == "kvs-put" || command == "info-putnodeattr") && !is_valid_entry(request)) {
    respond(rank, request, {{"rc", "-1"}, {"errmsg", "the key or value is missing or too long"}});
  } else if (command == "kvs-put") {
    BH_TRY(put(rank, request));
    respond(rank, request);
  } else if (command == "kvs-get") {
    respond_with_value(rank, request, values_);
  } else if (command == "info-getjobattr") {
    respond_with_value(rank, request, job_attributes_);
  } else if (command == "info-putnodeattr") {
    return put_attribute(rank, request);
  } else if (command == "info-getnodeattr") {
    get_attribute(rank, request);
  } else if (command.starts_with("name-")) {
    respond(rank, request, {{"rc", "-1"}, {"errmsg", "there is no name service"}});
  } else if (command == "finalize") {
    respond(rank, request);
    finish(rank);
  } else if (command == "abort") {
    abort_step(rank, request);
  } else {
    return unsupported_request(request);
  }
  return {};
}

void PmiServer::greet(Rank& rank, const PmiMessage& request) {
  const std::string asked = field_of(request, "pmi_version");
  const bool is_first = asked == "1";
  reply(rank, "response_to_init",
        {{"rc", is_first || asked == "2" ? "0" : "-1"},
         {"pmi_version", is_first ? "1" : "2"},
         {"pmi_subversion", is_first ? "1" : "0"}});
  if (asked == "2") rank.version = PmiVersion::kTwo;
  to_srun_({MpiProgress{rank.number, rank.barriers}});
}

void PmiServer::finish(Rank& rank) {
  rank.version = PmiVersion::kOne;  // in which the task's next program would greet
  rank.has_shared_address = false;
  to_srun_({MpiProgress{rank.number, rank.barriers, true}});
}

void PmiServer::abort_step(Rank& rank, const PmiMessage& request) {
  std::string cause = format("task {} aborted the MPI job", rank.number);
  for (const char* key : {"msg", "message", "error_msg"}) {
    if (const std::string text = field_of(request, key); !text.empty())
      cause += ": " + text.substr(0, kLongestShownText);
  }
  rank.is_ignored = true;
  to_srun_({MpiAbort{cause, parse_number<int32_t>(field_of(request, "exitcode")).value_or(1)}});
}

Result<> PmiServer::store(Table& table, std::string_view key, std::string_view value) {
  const auto [entry, is_new] = table.try_emplace(std::string(key));
  stored_bytes_ += (is_new ? key.size() + kEntryOverhead : 0) + value.size() - entry->second.size();
  entry->second = std::string(value);
  if (stored_bytes_ + published_.size() <= most_bytes_) return {};
  return fail("the tasks have published more than {} bytes", most_bytes_);
}

Result<> PmiServer::put(Rank& rank, const PmiMessage& request) {
  const std::string key = field_of(request, "key"), value = field_of(request, "value");
  rank.has_published = true;
  rank.has_shared_address |= key.starts_with(kMpichAddressPrefix);
  published_ += framed(key) + framed(value);
  return store(values_, key, value);
}

Result<> PmiServer::put_attribute(Rank& rank, const PmiMessage& request) {
  const std::string key = field_of(request, "key");
  BH_TRY(store(node_attributes_, key, field_of(request, "value")));
  respond(rank, request);
  for (Rank& other : ranks_) {
    if (!other.awaits_attribute || other.awaits_attribute->find("key") != key) continue;
    respond_with_value(other, *other.awaits_attribute, node_attributes_);
    other.awaits_attribute.reset();
  }
  return {};
}

void PmiServer::get_attribute(Rank& rank, const PmiMessage& request) {
  if (request.find("wait") != "TRUE" || node_attributes_.contains(field_of(request, "key"))) {
    respond_with_value(rank, request, node_attributes_);
  } else if (rank.awaits_attribute) {
    respond(rank, request, {{"rc", "-1"}, {"errmsg", "the task waits for another attribute"}});
  } else {
    rank.awaits_attribute = request;
  }
}

Result<> PmiServer::enter_barrier(Rank& rank, const PmiMessage& request) {
  if (rank.at_barrier) return fail("it is at a barrier already");
  rank.at_barrier = request;
  to_srun_({MpiProgress{rank.number, ++rank.barriers}});
  if (++at_barrier_ == ranks_.size()) to_srun_({MpiFence{.data = std::exchange(published_, {})}});
  return {};
}

void PmiServer::hear(const MpiFence& piece) {
  gathered_ += piece.data;
  if (piece.continues) return;
  const std::string gathered = std::exchange(gathered_, {});
  const std::vector<std::string_view> texts = unframe(gathered);
  for (size_t i = 0; i + 1 < texts.size(); i += 2) {
    if (const Result<> stored = store(values_, texts[i], texts[i + 1]); !stored)
      return to_srun_({MpiAbort{"PMI cannot go on: " + stored.error().message, 1}});
  }
  at_barrier_ = 0;
  for (Rank& rank : ranks_) {
    if (!rank.at_barrier) continue;
    if (rank.version == PmiVersion::kTwo) {
      respond(rank, *rank.at_barrier);
    } else if (!rank.is_released) {
      reply(rank, "barrier_out");
    }
    rank.at_barrier.reset();
    rank.has_published = rank.is_released = false;
  }
  for (uint32_t local = 0; local < ranks_.size(); ++local) hear(local, "");
}

bool PmiServer::is_at_last_barrier(uint32_t local) const {
  const Rank& rank = ranks_[local];
  return rank.at_barrier && rank.version == PmiVersion::kOne && rank.has_shared_address &&
         !rank.has_published && !rank.is_released;
}

void PmiServer::release(uint32_t local) {
  ranks_[local].is_released = true;
  reply(ranks_[local], "barrier_out");
}

void PmiServer::reply(Rank& rank, std::string command, Fields fields) {
  PmiMessage message{std::move(command), std::move(fields)};
  if (!message.find("rc")) message.fields.emplace(message.fields.begin(), "rc", "0");
  rank.unsent += format_pmi_message(message, rank.version);
}

void PmiServer::respond(Rank& rank, const PmiMessage& request, Fields fields) {
  // A client with several threads tells by this whose answer it is.
  if (const auto thread = request.find("thrid")) fields.emplace(fields.begin(), "thrid", *thread);
  reply(rank, request.command + "-response", std::move(fields));
}

void PmiServer::respond_with_value(Rank& rank, const PmiMessage& request, const Table& table) {
  const auto found = table.find(field_of(request, "key"));
  respond(rank, request,
          found != table.end() ? Fields{{"found", "TRUE"}, {"value", found->second}}
                               : Fields{{"found", "FALSE"}});
}

}  // namespace bulkhead::node::inline mpi
