#include "front/web/rest/old_shapes.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/format.h"
#include "base/text.h"
#include "front/web/rest/json_outline.h"
#include "model/lists.h"

namespace bulkhead::front::inline web {
namespace {

using Value = OutlinedValue;

// An object's are in the order of their names.
std::vector<const Value*> in_old_order(const Value& value) {
  std::vector<const Value*> members = value.members();
  if (value.is_object()) std::ranges::sort(members, {}, &Value::name);
  return members;
}

// But for a number's fraction.
void unchanged(api::Document& out, std::string_view name, const Value& value) {
  if (!value.is_object() && !value.is_list()) {
    const std::string_view text = value.literal;
    return out.literal(name, text.starts_with('"') ? text : text.substr(0, text.find('.')));
  }
  value.is_list() ? out.open_list(name) : out.open_object(name);
  for (const Value* member : in_old_order(value)) unchanged(out, member->name, *member);
  out.close();
}

bool is_true(const Value& flag) { return flag.literal == "true"; }

// Numbers were plain, and null if they were unset or infinite.
void plain(api::Document& out, std::string_view name, const Value& value) {
  const std::span held(&value + 1, value.extent - 1);
  const bool is_amount = held.size() == 3 && held[1].name == "infinite";
  if (!is_amount) return unchanged(out, name, value);
  out.literal(name, is_true(value.at("set")) ? value.at("number").literal : "null");
}

void plain_limit(api::Document& out, std::string_view name, const Value& value) {
  is_true(value.at("infinite")) ? out.number(name, -1) : plain(out, name, value);
}

void first_word(api::Document& out, std::string_view name, const Value& words) {
  out.literal(name, words.extent == 1 ? "null" : words.members().front()->literal);
}

void last_word(api::Document& out, std::string_view name, const Value& words) {
  out.literal(name, words.members().back()->literal);
}

void first_in_lower_case(api::Document& out, std::string_view name, const Value& words) {
  out.literal(name, to_lower(words.members().front()->literal));
}

void with_commas(api::Document& out, std::string_view name, const Value& words) {
  std::vector<std::string> texts;
  for (const Value* word : words.members()) texts.emplace_back(word->unquoted());
  out.literal(name, format("\"{}\"", join(texts, ",")));
}

void ping_status(api::Document& out, std::string_view name, const Value& is_up) {
  out.number(name, is_true(is_up) ? 0 : -1);
}

void later_words(api::Document& out, std::string_view name, const Value& words) {
  const std::vector<const Value*> all = words.members();
  out.open_list(name);
  for (size_t i = 1; i < all.size(); ++i) out.literal("", all[i]->literal);
  out.close();
}

void each_in_lower_case(api::Document& out, std::string_view name, const Value& words) {
  out.open_list(name);
  for (const Value* word : words.members()) out.literal("", to_lower(word->literal));
  out.close();
}

void wait_status(api::Document& out, std::string_view name, const Value& exit) {
  const auto number = [&](std::string_view path) {
    return parse_number<int64_t>(exit.at(path).literal).value_or(0);
  };
  out.number(name, number("return_code/number") << 8 | number("signal/id/number"));
}

void old_resources(api::Document& out, std::string_view name, const Value& resources) {
  if (!resources.is_object()) return out.null(name);
  out.open_object(name);
  out.literal("allocated_cpus", resources.at("cpus").literal);
  out.literal("allocated_hosts", resources.at("nodes/count").literal);
  out.objects("allocated_nodes", resources.at("nodes/allocation").members(),
              [&](const Value* share) {
                out.literal("cpus", share->at("cpus/count").literal);
                out.literal("memory_allocated", share->at("memory/allocated").literal);
                out.literal("nodename", share->at("name").literal);
              });
  out.literal("nodes", resources.at("nodes/list").literal);
  out.close();
}

struct OldMember {
  std::string_view name;
  std::string_view source;  // a path in today's object
  void (*write)(api::Document&, std::string_view name, const Value& source) = plain;
};

constexpr OldMember kOldJob[] = {
    {"job_state", "job_state", last_word},
    {"exit_code", "exit_code", wait_status},
    {"derived_exit_code", "derived_exit_code", wait_status},
    {"shared", "shared", first_word},
    {"job_resources", "job_resources", old_resources},
};

constexpr OldMember kOldNode[] = {
    {"state", "state", first_in_lower_case},
    {"state_flags", "state", later_words},
    {"features", "features", with_commas},
    {"active_features", "active_features", with_commas},
    {"free_memory", "free_mem"},
    {"idle_cpus", "alloc_idle_cpus"},
    {"slurmd_version", "version"},
};

constexpr OldMember kOldPartition[] = {
    {"flags", "flags", each_in_lower_case},
    {"state", "partition/state", first_word},
    {"nodes", "nodes/configured"},
    {"total_nodes", "nodes/total"},
    {"total_cpus", "cpus/total"},
    {"allowed_allocation_nodes", "nodes/allowed_allocation"},
    {"allowed_accounts", "accounts/allowed"},
    {"denied_accounts", "accounts/deny"},
    {"allowed_groups", "groups/allowed"},
    {"allowed_qos", "qos/allowed"},
    {"denied_qos", "qos/deny"},
    {"qos", "qos/assigned"},
    {"alternative", "alternate"},
    {"billing_weights", "tres/billing_weights"},
    {"tres", "tres/configured"},
    {"default_memory_per_cpu", "defaults/partition_memory_per_cpu"},
    {"default_memory_per_node", "defaults/partition_memory_per_node"},
    {"default_time_limit", "defaults/time", plain_limit},
    {"preemption_grace_time", "grace_time"},
    {"maximum_cpus_per_node", "maximums/cpus_per_node", plain_limit},
    {"maximum_memory_per_cpu", "maximums/partition_memory_per_cpu"},
    {"maximum_memory_per_node", "maximums/partition_memory_per_node"},
    {"maximum_nodes_per_job", "maximums/nodes", plain_limit},
    {"max_time_limit", "maximums/time", plain_limit},
    {"over_time_limit", "maximums/over_time_limit"},
    {"min nodes per job", "minimums/nodes"},
    {"priority_job_factor", "priority/job_factor"},
    {"priority_tier", "priority/tier"},
};

constexpr OldMember kOldPing[] = {{"ping", "pinged"}, {"status", "responding", ping_status}};

// A member of today that is no row's source stays.
std::span<const OldMember> old_members_of(ItemKind kind) {
  if (kind == ItemKind::kJob) return kOldJob;
  if (kind == ItemKind::kNode) return kOldNode;
  if (kind == ItemKind::kPartition) return kOldPartition;
  if (kind == ItemKind::kPing) return kOldPing;
  return {};
}

}  // namespace

void write_in_old_shape(api::Document& out, ItemKind kind, std::string_view today) {
  const std::vector<Value> outline = outline_json(today);
  const Value& object = outline.front();
  std::vector<std::string_view> sources;
  for (const OldMember& member : old_members_of(kind)) {
    member.write(out, member.name, object.at(member.source));
    sources.push_back(member.source.substr(0, member.source.find('/')));
  }
  for (const Value* member : in_old_order(object)) {
    if (!holds(sources, member->name)) plain(out, member->name, *member);
  }
}

}  // namespace bulkhead::front::inline web
