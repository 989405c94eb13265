#include "api/views/json/envelope.h"

#include "base/format.h"
#include "base/text.h"
#include "base/version.h"

namespace bulkhead::api::inline views {
namespace {

void write_triple(Document& out, std::string_view path, std::optional<int64_t> number,
                  bool infinite) {
  out.open_object(path);
  out.flag("set", number.has_value());
  out.flag("infinite", infinite);
  out.number("number", number.value_or(0));
  out.close();
}

}  // namespace

void write_meta(Document& out, const DocumentOrigin& origin) {
  out.open_object("meta");
  out.text("plugin/type", origin.plugin);
  out.text("plugin/name", origin.plugin.empty() ? "" : "Bulkhead");
  out.text("plugin/data_parser", format("data_parser/{}", origin.parser));
  out.text("plugin/accounting_storage", "accounting_storage/slurmdbd");
  out.text("client/source", origin.source);
  out.text("client/user", origin.user);
  out.text("client/group", origin.group);
  out.texts("command", origin.command);
  const std::vector<std::string_view> version = split(kSlurmVersion, '.');
  out.text("slurm/version/major", version[0]);
  out.text("slurm/version/micro", version[2]);
  out.text("slurm/version/minor", version[1]);
  out.text("slurm/release", kSlurmVersion);
  out.text("slurm/cluster", origin.cluster);
  out.close();
}

void write_amount(Document& out, std::string_view path, std::optional<int64_t> amount) {
  write_triple(out, path, amount, false);
}

void write_limit(Document& out, std::string_view path, std::optional<int64_t> limit) {
  write_triple(out, path, limit, !limit);
}

void write_minutes(Document& out, std::string_view path, std::optional<uint32_t> minutes) {
  if (minutes == kNoTimeLimit) return write_limit(out, path, std::nullopt);
  write_amount(out, path, minutes);
}

void write_blanks(Document& out, std::string_view paths) {
  for (const std::string_view path : split_words(paths)) out.text(path, "");
}

void write_zeros(Document& out, std::string_view paths) {
  for (const std::string_view path : split_words(paths)) out.number(path, 0);
}

void write_unset(Document& out, std::string_view paths) {
  for (const std::string_view path : split_words(paths)) write_amount(out, path, std::nullopt);
}

void write_empty_lists(Document& out, std::string_view paths) {
  for (const std::string_view path : split_words(paths)) out.texts(path, {});
}

}  // namespace bulkhead::api::inline views
