#include "wire/agent_options.h"

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::inline wire {
namespace {

template <class Options, class Visitor>
void visit_agent_settings(Options& options, Visitor visit) {
  visit("munge", options.membership.uses_munge);
  visit("munge-socket", options.membership.munge_socket);
  visit("key", options.membership.key_file);
  visit("slurm-user", options.membership.slurm_user);
  visit("patience", options.membership.message_seconds);
  visit("claims-node", options.claims_node);
  visit("companion", options.is_companion);
  visit("fetches", options.fetches_files);
  visit("conf-directory", options.conf_directory);
}

void read_agent_setting(std::string_view text, std::string& value) { value = text; }
void read_agent_setting(std::string_view text, bool& value) { value = text == "true"; }
void read_agent_setting(std::string_view text, uint32_t& value) {
  value = parse_number<uint32_t>(text).value_or(value);
}

}  // namespace

std::vector<std::string> agent_command(const AgentOptions& options) {
  std::vector<std::string> words{program_directory() + "/bulkhead-agent", options.state,
                                 options.name};
  if (options.controllers.empty()) return words;
  for (const Endpoint& each : options.controllers) words.push_back("controller=" + to_string(each));
  visit_agent_settings(options, [&](std::string_view key, const auto& value) {
    words.push_back(format("{}={}", key, value));
  });
  return words;
}

Result<AgentOptions> parse_agent_arguments(const std::vector<std::string>& words) {
  if (words.size() < 2 || words[0].starts_with('-')) return fail("too few arguments");
  AgentOptions options{words[0], words[1]};
  for (size_t i = 2; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const std::string_view key = word.substr(0, word.find('='));
    const std::string_view text = word.substr(word.find('=') + 1);
    bool is_known = key == "controller";
    if (is_known) {
      BH_LET(options.controllers.emplace_back(), parse_endpoint(text, 0));
    }
    visit_agent_settings(options, [&](std::string_view name, auto& value) {
      if (name != key) return;
      is_known = true;
      read_agent_setting(text, value);
    });
    if (!is_known) return fail("unknown argument '{}'", word);
  }
  return options;
}

}  // namespace bulkhead::inline wire
