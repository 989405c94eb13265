// `bulkhead web`: its options, and the start of the server.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <vector>

#include "base/environment.h"
#include "base/log_file.h"
#include "base/service_manager.h"
#include "base/signals.h"
#include "front/console/console.h"
#include "front/page/report_page.h"
#include "front/web/http/listener.h"
#include "front/web/openapi.h"
#include "front/web/rest/operations.h"
#include "front/web/routes.h"
#include "wire/state_paths.h"

namespace bulkhead::front::inline web {
namespace {

constexpr int64_t kLinkSeconds = 12 * 3600;

struct WebOptions {
  std::string listen = "127.0.0.1:6820";
  std::string state;
  std::string certificate;
  std::string key;
};

// The first route that fits a request gets it.
Routes all_routes() {
  Routes routes;
  add_event_routes(routes);
  add_metrics_routes(routes);
  add_page_routes(routes);
  add_slurm_routes(routes);
  add_openapi_routes(routes);
  return routes;
}

// The one request that the server makes as its own user. A fragment is never sent to a server.
void print_personal_link(const std::string& state, const std::string& url, int signals) {
  api::Session session(state.empty() ? find_state_directory() : state);
  shorten_patience(session);
  session.interrupt_on(signals);
  auto token = session.ask<IssuedToken>(Observation{IssueToken{.lifespan = kLinkSeconds}});
  if (!token && token.error().message.code != kNoContact)
    token = session.ask<IssuedToken>(Observation{IssueToken{}});
  if (!token) {
    return print_message(
        format("cannot make a link that signs you in: {}", token.error().detail_or_message()));
  }
  print(format("This link signs you in; keep it to yourself:\n{}#token={}\n", url, token->text));
}

// sbatch's code reads a few, such as SLURM_HOSTFILE, and they would shape everyone's jobs.
void forget_slurm_variables() {
  for (const std::string& entry : current_environment()) {
    if (entry.starts_with("SLURM_")) unsetenv(std::string(variable_name(entry)).c_str());
  }
}

// Returns after SIGTERM or SIGINT.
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

}  // namespace
}  // namespace bulkhead::front::inline web

int main(int argc, char** argv) {
  using namespace bulkhead;
  using namespace bulkhead::front;
  ensure_standard_streams();
  // For `bulkhead report --html`. `bulkhead run` locks its program in memory, so the page is not
  // in that.
  if (argc == 4 && std::string_view(argv[1]) == "--report")
    return run_report_page(argv[2], argv[3]);
  WebOptions options;
  CLI::App app("Serve the cluster's page, its REST interface and its metrics", "bulkhead web");
  app.footer("Example: bulkhead web --listen 127.0.0.1:8080");
  app.add_option("--listen", options.listen,
                 "Where to listen; port 0 is any free one (default: " + options.listen + ")")
      ->type_name("HOST:PORT");
  app.add_option("--state", options.state, "The cluster's state directory")->type_name("DIR");
  CLI::Option* certificate =
      app.add_option("--tls-cert", options.certificate, "Serve HTTPS, with this PEM certificate");
  CLI::Option* key = app.add_option("--tls-key", options.key, "The certificate's private key");
  certificate->type_name("FILE");
  key->type_name("FILE");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const bool is_half =
      (*certificate || *key) && (options.certificate.empty() || options.key.empty());
  const Result<> outcome =
      is_half ? fail("--tls-cert and --tls-key need each other") : run_web_server(options);
  if (!outcome) print_error("{}", outcome.error().message);
  return outcome ? 0 : 1;
}
