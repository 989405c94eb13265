// scontrol token
#include "front/cli/control/verbs.h"
#include "front/cli/listing/queries.h"
#include "front/console/console.h"

namespace bulkhead {
namespace {

// Every token has an expiry. This one is 68 years away.
constexpr int64_t kEndlessLifespan = INT32_MAX;

Result<IssueToken> read_token_wish(std::span<const std::string> words) {
  IssueToken wish;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    const std::string key = equals == std::string::npos ? "" : to_lower(word.substr(0, equals));
    const std::string value = word.substr(equals + 1);
    if (key == "username" && !value.empty()) {
      wish.user = value;
    } else if (key != "lifespan") {
      return fail_bare(format("Invalid option: `{}`", printable(word)));
    } else if (is_unlimited(KeyAssignment{key, value})) {
      wish.lifespan = kEndlessLifespan;
    } else if (wish.lifespan = parse_number<int64_t>(value); !wish.lifespan) {
      return fail("lifespan={}: expected a number of seconds, or infinite", printable(value));
    }
  }
  return wish;
}

}  // namespace

Result<> scontrol_token(const VerbCall& call) {
  BH_LET(IssueToken wish, read_token_wish(call.words));
  const auto token = call.session.ask<IssuedToken>(Observation{std::move(wish)});
  if (!token) {
    (void)report_refusal("slurm_fetch_token: error with request", token.error());
    return fail_bare("Error fetching token");
  }
  print(format("SLURM_JWT={}\n", token->text));
  return {};
}

}  // namespace bulkhead
