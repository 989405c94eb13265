#include "front/web/serve.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <vector>

#include "base/environment.h"
#include "base/log_file.h"
#include "base/service_manager.h"
#include "base/signals.h"
#include "front/console/console.h"
#include "front/web/http/listener.h"
#include "front/web/routes.h"
#include "wire/state_paths.h"

namespace bulkhead::front::inline web {
namespace {

constexpr int64_t kLinkSeconds = 12 * 3600;

// The one request that the server makes as its own user. A fragment is never sent to a server.
void print_personal_link(const std::string& state, const std::string& url, int signals) {
  api::Session session(state.empty() ? find_state_directory() : state);
  shorten_patience(session);
  session.interrupt_on(signals);
  auto token = session.ask<IssuedToken>(Observation{IssueToken{.lifespan = kLinkSeconds}});
  if (!token && token.error().message.code != kNoContact)
    token = session.ask<IssuedToken>(Observation{IssueToken{}});
  if (!token) {
    const Refusal& refusal = token.error();
    return print_message(
        format("cannot make a link that signs you in: {}", refusal.detail_or_message()));
  }
  print(format("This link signs you in; keep it to yourself:\n{}#token={}\n", url, token->text));
}

// sbatch's code reads a few, such as SLURM_HOSTFILE, and they would shape everyone's jobs.
void forget_slurm_variables() {
  for (const std::string& entry : current_environment()) {
    if (entry.starts_with("SLURM_")) unsetenv(std::string(variable_name(entry)).c_str());
  }
}

}  // namespace

Result<> run_web_server(const WebOptions& options) {
  meet_service_manager();
  forget_slurm_variables();
  signal(SIGPIPE, SIG_IGN);
  remember_log_file();
  std::vector<int> obeyed = {SIGTERM, SIGINT, SIGQUIT, SIGUSR2};
  // One that was started at a terminal ends with it.
  if (isatty(STDERR_FILENO) == 0) obeyed.push_back(SIGHUP);
  BH_LET(const Fd signals, open_signal_queue(obeyed));
  TlsSettings tls;
  if (!options.certificate.empty()) {
    BH_LET(tls, load_tls_settings(options.certificate, options.key));
  }
  BH_LET(WebPort port, open_web_port(options.listen));
  WebSite site{.routes = all_routes(), .state_directory = options.state};
  const std::string url = format("{}://{}/", tls ? "https" : "http", to_string(port.bound));
  if (!tls && !is_loopback(port.bound.address)) {
    print_message(
        format("warning: other hosts can reach {}, and tokens travel unencrypted; "
               "give --tls-cert and --tls-key",
               to_string(port.bound)));
  }
  print(format("Listening on {}\n", url));
  flush_output();
  if (isatty(STDOUT_FILENO) != 0) print_personal_link(options.state, url, signals.get());
  flush_output();
  tell_service_manager_ready();
  return serve_connections(std::move(port), tls, site, signals.get());
}

}  // namespace bulkhead::front::inline web
