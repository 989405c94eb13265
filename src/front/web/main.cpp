// `bulkhead web`: its options.
#include <CLI/CLI.hpp>

#include "base/fd.h"
#include "front/console/console.h"
#include "front/page/report_page.h"
#include "front/web/serve.h"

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
