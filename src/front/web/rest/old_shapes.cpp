#include "front/web/rest/old_shapes.h"

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"

namespace bulkhead::front::inline web {
namespace {

using Shape = nlohmann::json;

// Numbers were plain, and null if they were unset or infinite.
Shape plain(const Shape& value) {
  if (!value.is_object() || !value.contains("infinite")) return value;
  return value.at("set") == true ? value.at("number") : Shape();
}

Shape plain_limit(const Shape& value) {
  return value.at("infinite") == true ? Shape(-1) : plain(value);
}

Shape first_word(const Shape& words) { return words.empty() ? Shape() : words.front(); }
Shape last_word(const Shape& words) { return words.back(); }
Shape first_in_lower_case(const Shape& words) { return to_lower(words.front().get<std::string>()); }
Shape with_commas(const Shape& words) { return join(words.get<std::vector<std::string>>(), ","); }
Shape ping_status(const Shape& is_up) { return is_up == true ? 0 : -1; }

Shape later_words(const Shape& words) {
  Shape later = words;
  later.erase(0);
  return later;
}

Shape each_in_lower_case(const Shape& words) {
  Shape lower = words;
  for (Shape& word : lower) word = to_lower(word.get<std::string>());
  return lower;
}

Shape wait_status(const Shape& exit) {
  return exit.at("return_code").at("number").get<int>() << 8 |
         exit.at("signal").at("id").at("number").get<int>();
}

Shape old_resources(const Shape& resources) {
  if (resources.is_null()) return resources;
  const Shape& nodes = resources.at("nodes");
  Shape shares = Shape::array();
  for (const Shape& share : nodes.at("allocation")) {
    shares.push_back({{"nodename", share.at("name")},
                      {"cpus", share.at("cpus").at("count")},
                      {"memory_allocated", share.at("memory").at("allocated")}});
  }
  return {{"nodes", nodes.at("list")},
          {"allocated_cpus", resources.at("cpus")},
          {"allocated_hosts", nodes.at("count")},
          {"allocated_nodes", std::move(shares)}};
}

struct OldMember {
  const char* name;
  const char* source;  // a JSON pointer into today's object
  Shape (*convert)(const Shape&) = plain;
};

constexpr OldMember kOldJob[] = {
    {"job_state", "/job_state", last_word},
    {"exit_code", "/exit_code", wait_status},
    {"derived_exit_code", "/derived_exit_code", wait_status},
    {"shared", "/shared", first_word},
    {"job_resources", "/job_resources", old_resources},
};

constexpr OldMember kOldNode[] = {
    {"state", "/state", first_in_lower_case},
    {"state_flags", "/state", later_words},
    {"features", "/features", with_commas},
    {"active_features", "/active_features", with_commas},
    {"free_memory", "/free_mem"},
    {"idle_cpus", "/alloc_idle_cpus"},
    {"slurmd_version", "/version"},
};

constexpr OldMember kOldPartition[] = {
    {"flags", "/flags", each_in_lower_case},
    {"state", "/partition/state", first_word},
    {"nodes", "/nodes/configured"},
    {"total_nodes", "/nodes/total"},
    {"total_cpus", "/cpus/total"},
    {"allowed_allocation_nodes", "/nodes/allowed_allocation"},
    {"allowed_accounts", "/accounts/allowed"},
    {"denied_accounts", "/accounts/deny"},
    {"allowed_groups", "/groups/allowed"},
    {"allowed_qos", "/qos/allowed"},
    {"denied_qos", "/qos/deny"},
    {"qos", "/qos/assigned"},
    {"alternative", "/alternate"},
    {"billing_weights", "/tres/billing_weights"},
    {"tres", "/tres/configured"},
    {"default_memory_per_cpu", "/defaults/partition_memory_per_cpu"},
    {"default_memory_per_node", "/defaults/partition_memory_per_node"},
    {"default_time_limit", "/defaults/time", plain_limit},
    {"preemption_grace_time", "/grace_time"},
    {"maximum_cpus_per_node", "/maximums/cpus_per_node", plain_limit},
    {"maximum_memory_per_cpu", "/maximums/partition_memory_per_cpu"},
    {"maximum_memory_per_node", "/maximums/partition_memory_per_node"},
    {"maximum_nodes_per_job", "/maximums/nodes", plain_limit},
    {"max_time_limit", "/maximums/time", plain_limit},
    {"over_time_limit", "/maximums/over_time_limit"},
    {"min nodes per job", "/minimums/nodes"},
    {"priority_job_factor", "/priority/job_factor"},
    {"priority_tier", "/priority/tier"},
};

constexpr OldMember kOldPing[] = {{"ping", "/pinged"}, {"status", "/responding", ping_status}};

// A member of today that is no row's source stays.
std::span<const OldMember> old_members_of(ItemKind kind) {
  if (kind == ItemKind::kJob) return kOldJob;
  if (kind == ItemKind::kNode) return kOldNode;
  if (kind == ItemKind::kPartition) return kOldPartition;
  if (kind == ItemKind::kPing) return kOldPing;
  return {};
}

void write_shape(api::Document& out, std::string_view name, const Shape& value) {
  if (value.is_string()) return out.text(name, value.get_ref<const std::string&>());
  if (value.is_boolean()) return out.flag(name, value.get<bool>());
  if (value.is_number()) return out.number(name, value.get<int64_t>());
  if (value.is_null()) return out.null(name);
  value.is_array() ? out.open_list(name) : out.open_object(name);
  for (const auto& item : value.items()) write_shape(out, item.key(), item.value());
  out.close();
}

}  // namespace

void write_in_old_shape(api::Document& out, ItemKind kind, std::string_view today) {
  Shape object = Shape::parse(today);
  const std::span<const OldMember> members = old_members_of(kind);
  for (const OldMember& member : members)
    write_shape(out, member.name, member.convert(object.at(Shape::json_pointer(member.source))));
  for (const OldMember& member : members) object.erase(std::string(split(member.source, '/')[1]));
  for (const auto& item : object.items()) write_shape(out, item.key(), plain(item.value()));
}

}  // namespace bulkhead::front::inline web
