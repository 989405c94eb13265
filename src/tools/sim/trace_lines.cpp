#include "tools/sim/trace_lines.h"

#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <type_traits>
#include <utility>

#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr size_t kBlockBytes = size_t{1} << 16;
constexpr size_t kLongestQuote = 40;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

using GzipFile = std::unique_ptr<std::remove_pointer_t<gzFile>, decltype(&gzclose)>;

Result<size_t> read_block(gzFile file, const std::string& path, std::string& block) {
  const int count = gzread(file, block.data(), block.size());
  int status = Z_OK;
  gzerror(file, &status);
  if (status == Z_ERRNO) return fail_errno("cannot read {}", path);
  if (status != Z_OK) return fail("cannot read {}: the gzip data is damaged or cut short", path);
  return count;
}

Progress reading_progress(gzFile file, const std::string& path, size_t line) {
  Progress progress{format("Reading {}, line {}", base_name(path), line)};
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0)
    progress.share = static_cast<double>(gzoffset(file)) / static_cast<double>(status.st_size);
  return progress;
}

}  // namespace

Result<> for_each_trace_line(const std::string& path,
                             const std::function<Result<>(std::string_view)>& take) {
  const GzipFile file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) return fail_errno("cannot open {}", path);
  std::string line;
  size_t number = 1;
  const auto here = [&](std::string_view cause) { return fail("{}:{}: {}", path, number, cause); };
  const auto finish_line = [&]() -> Result<> {
    std::string_view text = line;
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
    text = text.substr(0, text.find_last_not_of(' ') + 1);
    if (const auto taken = trim(text).empty() ? Result<>() : take(text); !taken)
      return here(taken.error().message);
    line.clear();
    ++number;
    return {};
  };

  std::string block(kBlockBytes, '\0');
  const auto is_no_text = [](char byte) { return byte == '\n' || byte == '\r' || byte == '\0'; };
  char previous = 0;
  const ProgressLine progress([&] { return reading_progress(file.get(), path, number); });
  for (;;) {
    refresh_progress();
    BH_LET(const size_t count, read_block(file.get(), path, block));
    if (count == 0) return finish_line();
    for (std::string_view rest(block.data(), count); !rest.empty();) {
      const size_t plain = std::ranges::find_if(rest, is_no_text) - rest.begin();
      if (line.size() + plain > kLongestTraceLine)
        return here(format("a line may have up to {} bytes", kLongestTraceLine));
      line += rest.substr(0, plain);
      if (plain > 0) previous = 0;
      if (plain == rest.size()) break;
      const char byte = rest[plain];
      rest.remove_prefix(plain + 1);
      if (std::exchange(previous, byte) == '\r' && byte == '\n') continue;
      if (byte == '\0') return here("this is not text in UTF-8 or ASCII, plain or gzip");
      BH_TRY(finish_line());
    }
  }
}

std::string quote_field(std::string_view text) {
  return format("'{}{}'", printable(text.substr(0, kLongestQuote)),
                text.size() > kLongestQuote ? "..." : "");
}

}  // namespace bulkhead::tools::inline sim
