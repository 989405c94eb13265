#include "api/views/json/envelope.h"

#include <unistd.h>

#include "api/views/cells.h"
#include "base/text.h"
#include "base/version.h"

namespace bulkhead {
namespace {

constexpr std::string_view kParser = "v0.0.43";
// They lack a few of its members, and have the rest alike.
constexpr std::string_view kKindredParsers[] = {"v0.0.40", "v0.0.41", "v0.0.42"};

std::string named_parser(const CommandLine& line) {
  std::string name = line.value(line.has("json") ? "json" : "yaml").value_or("");
  if (name.starts_with("data_parser/")) name.erase(0, name.find('/') + 1);
  return name.empty() || name == "latest" ? std::string(kParser) : name;
}

void write_triple(Document& out, std::string_view path, std::optional<int64_t> number,
                  bool infinite) {
  out.open_object(path);
  out.flag("set", number.has_value());
  out.flag("infinite", infinite);
  out.number("number", number.value_or(0));
  out.close();
}

}  // namespace

Result<Document> open_document(const CommandLine& line) {
  if (line.has("json") && line.has("yaml")) return fail("--json and --yaml exclude each other");
  const std::string parser = named_parser(line);
  if (parser != kParser &&
      std::count(std::begin(kKindredParsers), std::end(kKindredParsers), parser) == 0) {
    return fail("The data parser \"{}\" is not supported: use {}", parser, kParser);
  }
  return Document(line.has("json") ? Document::Syntax::kJson : Document::Syntax::kYaml);
}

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

void finish_document(Document& document, const CommandLine& line, std::string_view cluster) {
  const char* terminal = ttyname(STDIN_FILENO);
  write_meta(document, {.parser = kParser,
                        .source = terminal != nullptr ? terminal : "",
                        .user = cached_user_name(getuid()),
                        .group = cached_group_name(getgid()),
                        .command = line.words,
                        .cluster = cluster});
  document.texts("errors", {});
  document.open_list("warnings");
  if (const std::string parser = named_parser(line); parser != kParser) {
    document.open_object();
    document.text("description", format("{} was asked for, and this is {}", parser, kParser));
    document.text("source", command_name());
    document.close();
  }
  document.close();
  document.close();
  print(document.take());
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

}  // namespace bulkhead
