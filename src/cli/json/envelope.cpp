#include "cli/json/envelope.h"

#include <unistd.h>

#include "base/text.h"
#include "base/version.h"
#include "cli/listing/cells.h"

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

void write_meta(Document& out, const CommandLine& line, std::string_view cluster) {
  out.open_object("meta");
  write_blanks(out, "plugin/type plugin/name");
  out.text("plugin/data_parser", format("data_parser/{}", kParser));
  out.text("plugin/accounting_storage", "accounting_storage/slurmdbd");
  const char* terminal = ttyname(STDIN_FILENO);
  out.text("client/source", terminal != nullptr ? terminal : "");
  out.text("client/user", cached_user_name(getuid()));
  out.text("client/group", cached_group_name(getgid()));
  out.texts("command", line.words);
  const std::vector<std::string_view> version = split(kSlurmVersion, '.');
  out.text("slurm/version/major", version[0]);
  out.text("slurm/version/micro", version[2]);
  out.text("slurm/version/minor", version[1]);
  out.text("slurm/release", kSlurmVersion);
  out.text("slurm/cluster", cluster);
  out.close();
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

void finish_document(Document& document, const CommandLine& line, std::string_view cluster) {
  write_meta(document, line, cluster);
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
