#include "front/web/rest/job_fields.h"

#include <algorithm>
#include <utility>

#include "base/spelling.h"
#include "base/text.h"
#include "front/web/rest/job_field_table.h"
#include "model/lists.h"

namespace bulkhead::front::inline web {
namespace {

// The old versions also take the name of the option.
const JobField* find_job_field(std::string name) {
  for (const JobField& field : job_field_table()) {
    if (holds(split_words(field.names), name)) return &field;
  }
  std::ranges::replace(name, '_', '-');
  for (const JobField& field : job_field_table()) {
    if (!name.empty() && field.option == name) return &field;
  }
  return nullptr;
}

const api::Option* option_of_field(const JobField& field) {
  for (const api::Option* option : api::options_of(api::JobCommand::kSbatch)) {
    if (field.option == option->name) return option;
  }
  return nullptr;
}

void fold_node_counts(JsonMembers& fields) {
  std::string least = take_joined(fields, "minimum_nodes");
  const std::string most = take_joined(fields, "maximum_nodes");
  // In the old versions it is a flag.
  if (least == "true" || least == "false") fields["use_minimum_nodes"] = {std::exchange(least, {})};
  if (least.empty() && most.empty()) return;
  const std::string given = join(take_member(fields, "nodes"), "-");
  const std::vector<std::string_view> range = split(given, '-');
  if (least.empty()) least = std::string(range.empty() ? "1" : range.front());
  fields["nodes"] = {least, !most.empty()      ? most
                            : range.size() > 1 ? std::string(range[1])
                                               : least};
}

Result<> fold_warning_signal(JsonMembers& fields) {
  std::string signal = take_joined(fields, "kill_warning_signal");
  const std::string delay = take_joined(fields, "kill_warning_delay");
  std::string letters;
  for (const std::string& flag : take_member(fields, "kill_warning_flags")) {
    if (flag != "BATCH_JOB" && flag != "RESERVATION_JOB")
      return fail("kill_warning_flags: {} is not supported", flag);
    letters += flag.front();
  }
  if (signal.empty()) {
    if (letters.empty() && (delay.empty() || delay == "0")) return {};
    return fail("kill_warning_delay and kill_warning_flags need a kill_warning_signal");
  }
  if (!letters.empty()) signal = letters + ':' + signal;
  fields["signal"] = {delay.empty() ? signal : signal + '@' + delay};
  return {};
}

void fold_sharing(JsonMembers& fields) {
  MemberWords words = take_member(fields, "shared");
  for (std::string& word : take_member(fields, "exclusive")) words.push_back(std::move(word));
  for (const std::string& written : words) {
    const std::string word = to_lower(written);
    if (word == "oversubscribe") {
      fields["oversubscribe"] = {"true"};
    } else if (word != "false") {
      fields["exclusive"] = {word == "true" || word == "none" ? "exclusive" : word};
    }
  }
}

Result<> fold_job_flags(JsonMembers& fields) {
  constexpr const char* kMeanings[][3] = {
      {"KILL_INVALID_DEPENDENCY", "kill_on_invalid_dependency", "true"},
      {"NO_KILL_INVALID_DEPENDENCY", "kill_on_invalid_dependency", "false"},
      {"SPREAD_JOB", "spread_job", "true"},
      {"PREFER_MINIMUM_NODE_COUNT", "use_minimum_nodes", "true"},
      {"GRES_BINDING_ENFORCED", "gres_flags", "enforce-binding"},
      {"GRES_BINDING_DISABLED", "gres_flags", "disable-binding"},
  };
  for (const std::string& flag : take_member(fields, "flags")) {
    const auto* meaning =
        std::ranges::find_if(kMeanings, [&](const auto& row) { return flag == row[0]; });
    if (meaning == std::end(kMeanings)) return fail("flags: {} is not supported", flag);
    fields[(*meaning)[1]] = {(*meaning)[2]};
  }
  if (const MemberWords kills = take_member(fields, "kill_on_node_fail"); !kills.empty()) {
    BH_LET(const bool does_kill, truth_of_field("kill_on_node_fail", kills));
    if (!does_kill) fields["no_kill"] = {"true"};
  }
  return {};
}

// Generated clients send these for what their user has left out.
bool asks_for_nothing(const MemberWords& words) {
  const std::string value = join(words, ",");
  return value.empty() || value == "0" || value == "false";
}

Result<> pass_over_field(const std::string& name, const MemberWords& words, SlurmReply& reply) {
  const bool is_refused = holds(split_words(kRefusedJobFields), name);
  if (is_refused || holds(split_words(kIgnoredJobFields), name)) {
    if (asks_for_nothing(words)) return {};
    if (is_refused) return fail("{} is not supported", name);
    reply.warnings().push_back(format("{} is not supported, and has no effect", name));
    return {};
  }
  std::vector<std::string_view> names;
  for (const JobField& field : job_field_table()) names.push_back(field.name());
  const auto meant = closest_word(name, names);
  const std::string hint = meant ? format("; did you mean \"{}\"?", *meant) : "";
  if (reply.is_old()) return fail("Unknown key \"{}\"{}", name, hint);
  reply.warnings().push_back(format("Ignoring unknown field \"{}\"{}", name, hint));
  return {};
}

Result<std::string> value_of_field(const JobField& field, const MemberWords& words) {
  if (words.size() > 1 && field.type != JobFieldType::kList)
    return fail("{}: expected one value, not a list", field.name());
  std::string value = join(words, ",");
  if (field.type == JobFieldType::kFlag) {
    BH_LET(const bool is_true, truth_of_field(field.name(), words));
    value = is_true ? '1' : '0';
  }
  if (field.convert == nullptr) return value;
  const Result<std::string> converted = field.convert(value);
  return converted ? converted : fail("{}: {}", field.name(), converted.error().message);
}

void write_field_schema(api::Document& out, JobFieldType type) {
  const auto add_type = [&](std::string_view name) {
    out.object("", [&] {
      out.text("type", name);
      if (name == "array") out.text("items/type", "string");
    });
  };
  if (type == JobFieldType::kText) return out.text("type", "string");
  if (type == JobFieldType::kFlag) return out.text("type", "boolean");
  out.open_list("oneOf");
  add_type(type == JobFieldType::kNumber ? "integer" : "array");
  add_type(type == JobFieldType::kPairs ? "object" : "string");
  if (type == JobFieldType::kNumber)
    out.object("", [&] { out.text("$ref", "#/components/schemas/amount"); });
  out.close();
}

}  // namespace

Result<JsonMembers> normalise_job_fields(const JsonMembers& given) {
  constexpr size_t kMostJobFields = 256;
  constexpr size_t kLongestFieldName = 64;
  if (given.size() > kMostJobFields) return fail("a job may have {} fields", kMostJobFields);
  JsonMembers fields;
  for (const auto& [name, words] : given) {
    const JobField* field = find_job_field(name);
    const std::string main_name(field != nullptr ? field->name() : name);
    if (!fields.emplace(main_name.substr(0, kLongestFieldName), words).second)
      return fail("{} is given twice, once as {}", main_name, name);
  }
  fold_node_counts(fields);
  fold_sharing(fields);
  BH_TRY(fold_warning_signal(fields));
  BH_TRY(fold_job_flags(fields));
  if (const MemberWords size = take_member(fields, "distribution_plane_size");
      !asks_for_nothing(size))
    fields["distribution"] = {"plane=" + size.front()};
  return fields;
}

Result<std::vector<api::GivenOption>> options_of_fields(const JsonMembers& fields,
                                                        SlurmReply& reply) {
  std::vector<api::GivenOption> given;
  for (const auto& [name, words] : fields) {
    const JobField* field = find_job_field(name);
    if (field == nullptr) BH_TRY(pass_over_field(name, words, reply));
    if (field == nullptr || join(words, "").empty()) continue;
    BH_LET(std::string value, value_of_field(*field, words));
    if (value.empty()) continue;
    if (name == "requeue" && value == "0") {
      field = find_job_field("no_requeue");
      value = '1';
    }
    const api::Option* option = option_of_field(*field);
    if (option == nullptr) return fail("{} can only be set by an update", name);
    if (field->type == JobFieldType::kFlag && field->convert == nullptr) {
      if (value == "0") continue;
      value.clear();
    }
    given.push_back({.option = option, .value = std::move(value), .place = name});
  }
  return given;
}

Result<api::Assignments> assignments_of_fields(const JsonMembers& fields, SlurmReply& reply) {
  api::Assignments assignments;
  for (const auto& [name, words] : fields) {
    const JobField* field = find_job_field(name);
    if (field == nullptr) {
      BH_TRY(pass_over_field(name, words, reply));
    } else if (!field->key.empty()) {
      BH_LET(std::string value, value_of_field(*field, words));
      if (!value.empty() || field->type != JobFieldType::kNumber)
        assignments.push_back({std::string(field->key), std::move(value)});
    } else if (!asks_for_nothing(words)) {
      return fail("{} cannot be changed", name);
    }
  }
  return assignments;
}

Result<bool> truth_of_field(std::string_view name, const MemberWords& words) {
  const std::string word = to_lower(join(words, ","));
  if (word == "true" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "no" || word == "0") return false;
  return fail("{}: expected true or false", name);
}

std::string job_description_schema() {
  api::Document out(api::Document::Syntax::kJson);
  out.text("type", "object");
  out.open_object("properties");
  for (const JobField& field : job_field_table()) {
    const api::Option* option = option_of_field(field);
    out.open_object(field.name());
    write_field_schema(out, field.type);
    if (option == nullptr) {
      out.text("description", field.help);
    } else {
      const bool is_honoured = option->support == api::OptionSupport::kHonoured;
      out.text("description", format("sbatch --{}{}: {}", option->name,
                                     is_honoured ? "" : ", which is not supported", option->help));
    }
    out.close();
  }
  out.close();
  return out.finish();
}

}  // namespace bulkhead::front::inline web
