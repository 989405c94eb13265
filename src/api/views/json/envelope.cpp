#include "api/views/json/envelope.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "base/version.h"

namespace bulkhead::api::inline views {
namespace {

void for_each_path(std::string_view paths, auto write) {
  while (!paths.empty()) {
    const std::string_view path = paths.substr(0, paths.find(' '));
    write(path);
    paths.remove_prefix(std::min(path.size() + 1, paths.size()));
  }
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
  out.triple(path, amount, false);
}

void write_limit(Document& out, std::string_view path, std::optional<int64_t> limit) {
  out.triple(path, limit, !limit);
}

void write_minutes(Document& out, std::string_view path, std::optional<uint32_t> minutes) {
  if (minutes == kNoTimeLimit) return write_limit(out, path, std::nullopt);
  write_amount(out, path, minutes);
}

void write_blanks(Document& out, std::string_view paths) {
  for_each_path(paths, [&](std::string_view path) { out.text(path, ""); });
}

void write_zeros(Document& out, std::string_view paths) {
  for_each_path(paths, [&](std::string_view path) { out.number(path, 0); });
}

void write_unset(Document& out, std::string_view paths) {
  for_each_path(paths, [&](std::string_view path) { write_amount(out, path, std::nullopt); });
}

void write_empty_lists(Document& out, std::string_view paths) {
  for_each_path(paths, [&](std::string_view path) { out.texts(path, {}); });
}

}  // namespace bulkhead::api::inline views
