#include "front/manage/enable.h"

#include <unistd.h>

#include <string_view>
#include <vector>

#include "base/environment.h"
#include "base/files.h"
#include "base/run_program.h"
#include "base/text.h"
#include "base/users.h"
#include "front/console/console.h"
#include "front/manage/daemons.h"
#include "front/manage/up.h"
#include "node/contain/node_tree.h"

namespace bulkhead::front::inline manage {
namespace {

struct UnitFile {
  std::string_view name;
  std::string_view text;
};

// cmake/install.cmake writes these from packaging/systemd.
constexpr UnitFile kUnitFiles[] = {
#include "unit_files.inc"
};

constexpr const char* kClusterUnit = "bulkhead.service";
constexpr std::string_view kStateKey = "X-State=";

SystemUser this_user() { return find_user(geteuid()).value_or(SystemUser()); }

std::string unit_directory() {
  if (geteuid() == 0) return "/etc/systemd/system";
  std::string base = get_variable("XDG_CONFIG_HOME").value_or("");
  if (base.empty()) base = get_variable("HOME").value_or(this_user().home) + "/.config";
  return base + "/systemd/user";
}

// The program's own messages reach the user.
Result<> call_tool(std::vector<std::string> words) {
  const std::string shown = join(words, " ");
  Environment environment = current_environment();
  // su and sudo leave it out, and systemctl finds the user's systemd by it.
  if (!find_variable(environment, "XDG_RUNTIME_DIR"))
    set_variable(environment, "XDG_RUNTIME_DIR", format("/run/user/{}", geteuid()));
  words.insert(words.begin(), "env");
  BH_LET(const ProgramEnd end,
         run_program({"/usr/bin/env", words, environment, ProgramOutput::kShown}));
  if (end.wait_status != 0) return fail("'{}' has failed", shown);
  return {};
}

Result<> systemctl(std::vector<std::string> words) {
  words.insert(words.begin(), {"systemctl", geteuid() == 0 ? "--system" : "--user", "--quiet"});
  return call_tool(std::move(words));
}

// Without this, systemd runs a user's services only while the user is logged in.
Result<> linger() {
  const std::string user = this_user().name;
  if (geteuid() == 0 || exists("/var/lib/systemd/linger/" + user)) return {};
  if (call_tool({"loginctl", "--no-ask-password", "enable-linger", user})) return {};
  return fail("your services would stop at logout; ask root to run 'loginctl enable-linger {}'",
              user);
}

std::string with_each_replaced(std::string text, std::string_view old, std::string_view by) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += by.size())
    text.replace(at, old.size(), by);
  return text;
}

Result<std::string> as_unit_text(const std::string& path) {
  if (printable(path) != path || path.find_first_of("\"'\\$") != std::string::npos)
    return fail("{} cannot go into a unit file: it has a quote, \\, $ or control character", path);
  return with_each_replaced(path, "%", "%%");
}

// Of the cluster that is enabled, or empty.
std::string enabled_state() {
  const std::string text = read_file(resolve_path(unit_directory(), kClusterUnit)).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(kStateKey))
      return with_each_replaced(std::string(line.substr(kStateKey.size())), "%%", "%");
  }
  return "";
}

// The enabled cluster's may have been deleted.
bool is_same_directory(const std::string& a, const std::string& b) {
  return a == b || is_same_file(a, b);
}

Result<> write_units(const std::string& programs, const std::string& state) {
  BH_TRY(make_directories(unit_directory(), 0755));
  for (const UnitFile& unit : kUnitFiles) {
    const std::string text = with_each_replaced(std::string(unit.text), "@PROGRAMS@", programs);
    BH_TRY(replace_file(resolve_path(unit_directory(), unit.name),
                        with_each_replaced(text, "@STATE@", state)));
  }
  return systemctl({"daemon-reload"});
}

}  // namespace

Result<int> run_enable(const SiteOptions& options) {
  if (!exists("/run/systemd/system"))
    return fail("--enable needs systemd, which does not run this machine");
  const std::string earlier = enabled_state();
  if (!earlier.empty() && !is_same_directory(earlier, state_to_manage(options.state)))
    return fail("the cluster at {} is enabled; run 'bulkhead down --disable' first", earlier);
  BH_LET(const Site site, prepare_site(options));
  BH_LET(const std::string programs, as_unit_text(program_directory()));
  BH_LET(const std::string state, as_unit_text(site.paths.root));
  warn_of_unsupported_keys(site);
  BH_TRY(linger());
  BH_TRY(write_units(programs, state));
  // Daemons that are running make way, and their jobs go on.
  BH_TRY(systemctl({"stop", kClusterUnit}));
  BH_TRY(stop_daemons(site.paths, false));
  BH_TRY(systemctl({"enable", "--now", kClusterUnit}));
  print(format("Cluster {} is up, and will start at boot. Its state is in {}.\n",
               printable(site.config.cluster.name), site.paths.root));
  if (!options.state.empty())
    print(format("Commands reach it with {}={}\n", kStateVariable, site.paths.root));
  return 0;
}

Result<int> run_disable(const std::string& state) {
  const std::string enabled = enabled_state();
  if (enabled.empty()) {
    print_message("no cluster is enabled");
    return run_down(state, false);
  }
  if (!state.empty() && !is_same_directory(state, enabled))
    return fail("the cluster that is enabled is at {}, not at {}", enabled, state);
  BH_TRY(run_down(enabled, false));
  BH_TRY(systemctl({"disable", "--now", kClusterUnit}));
  // Root may also run the packaged agent, whose jobs share the unit.
  const std::string jobs(node::kJobsUnit);
  if (systemctl({"is-active", jobs}) && !systemctl({"is-active", "bulkhead-agent.service"}))
    BH_TRY(systemctl({"kill", "--kill-who=main", jobs}));
  for (const UnitFile& unit : kUnitFiles) {
    const std::string path = resolve_path(unit_directory(), unit.name);
    if (unlink(path.c_str()) != 0 && errno != ENOENT) return fail_errno("cannot remove {}", path);
  }
  BH_TRY(systemctl({"daemon-reload"}));
  return 0;
}

}  // namespace bulkhead::front::inline manage
