#include "front/page/report_page.h"

#include <unistd.h>

#include <set>
#include <string_view>

#include "api/views/job_use.h"
#include "base/fd.h"
#include "base/text.h"
#include "front/console/console.h"
#include "front/page/embedded.h"
#include "front/page/page_data.h"

namespace bulkhead::front::inline page {
namespace {

// Appends a module after those that it imports. They become one, so no two may have a name in
// common, and each import must be a line "import {...} from './FILE';".
void add_module(std::string_view name, std::set<std::string_view>& added, std::string& script) {
  if (!added.insert(name).second) return;
  for (const std::string_view line : split(page_file(name), '\n')) {
    if (line.starts_with("import ")) {
      const size_t start = line.rfind('/') + 1;
      add_module(line.substr(start, line.rfind('\'') - start), added, script);
    } else {
      script.append(line).append("\n");
    }
  }
}

// In JSON a "<" stands only in strings. Without one, no text can end the element or open a comment.
std::string without_markup(std::string_view json) {
  std::string safe;
  for (const char& byte : json) safe += byte == '<' ? "\\u003c" : std::string_view(&byte, 1);
  return safe;
}

Result<std::string> report_page(api::Session& session, const std::string& job) {
  // The page cannot ask for more of an array's tasks.
  const PageQuery query(PageQuery::Values{{"limit", "1000"}});
  BH_LET(const std::string data, api::as_result(job_data(session, job, query)));
  std::set<std::string_view> added;
  std::string script;
  add_module("report.js", added, script);
  return format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Bulkhead</title>
<link rel="icon" href="data:,">
<style nonce="{0}">{1}{2}</style>
</head>
<body class="standalone">
<main><noscript>This report needs JavaScript.</noscript></main>
<script type="application/json" id="job">{3}</script>
<script nonce="{0}">{4}</script>
<script nonce="{0}" type="module">{5}</script>
</body>
</html>
)",
                random_text(24), page_file("theme.css"), page_file("widgets.css"),
                without_markup(data), page_file("chart.min.js"), script);
}

}  // namespace

int run_report_page(const std::string& state, const std::string& job) {
  api::Session session(state);
  set_command_name("bulkhead");
  const Result<> printed = report_page(session, job).and_then([](const std::string& page) {
    return write_all(STDOUT_FILENO, page);
  });
  if (!printed) print_error("{}", printed.error().message);
  return printed ? 0 : 1;
}

}  // namespace bulkhead::front::inline page
