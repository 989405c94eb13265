#include "base/streams.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"

namespace bulkhead::inline base {
namespace {

constexpr size_t kBlockSize = size_t{64} << 10;

bool is_passing_error() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Result<Fd> open_output(const std::string& path, bool keep_content) {
  const int flags = O_WRONLY | O_CREAT | O_APPEND | (keep_content ? 0 : O_TRUNC);
  auto file = open_file(path, flags, 0666);
  if (!file && file.error().system_code == ENOENT) {
    const auto made = make_directories(parent_of(path), 0777);
    file = made ? open_file(path, flags, 0666) : Failure(made.error());
  }
  if (!file) return system_failure(file.error().system_code, "cannot open the output file " + path);
  return file;
}

Result<Fd> open_input(const std::string& path) {
  auto file = open_file(path, O_RDONLY);
  if (!file) return system_failure(file.error().system_code, "cannot open the input file " + path);
  return file;
}

void Merger::add_source(Fd source, std::string label, Tap tap) {
  set_nonblocking(source.get());
  sources_.push_back({std::move(source), std::move(label), std::move(tap)});
}

void Merger::watch(PollSet& set) {
  for (Source& source : sources_) {
    while (ending_ && source.fd && outgoing_.size() < kBlockSize) read_from(source);
    if (outgoing_.size() >= kBlockSize) break;
    set.add(source.fd.get(), POLLIN, [this, &source] { read_from(source); });
  }
  if (!outgoing_.empty()) set.add(sink_.get(), POLLOUT, [this] { write_out(); });
}

bool Merger::done() const {
  return outgoing_.empty() &&
         std::ranges::none_of(sources_, [](const Source& s) { return bool(s.fd); });
}

void Merger::read_from(Source& source) {
  if (!source.fd) return;
  char block[kBlockSize];
  const ssize_t count = read(source.fd.get(), block, sizeof block);
  if (count < 0 && is_passing_error() && !ending_) return;
  if (count <= 0) {
    if (!source.held.empty() && !source.label.empty()) source.held += '\n';
    pass_on(source, std::exchange(source.held, {}));
    return source.fd.reset();
  }
  std::string_view bytes(block, count);
  if (source.tap) source.tap(bytes);
  const size_t last_line = whole_lines_ ? bytes.rfind('\n') + 1 : bytes.size();
  if (last_line > 0 || source.held.size() >= kBlockSize) {
    pass_on(source, std::exchange(source.held, {}));
  }
  pass_on(source, bytes.substr(0, last_line));
  source.held += bytes.substr(last_line);
}

void Merger::pass_on(Source& source, std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t line_end = source.label.empty() ? std::string_view::npos : bytes.find('\n');
    const size_t length = line_end == std::string_view::npos ? bytes.size() : line_end + 1;
    if (source.at_line_start) outgoing_ += source.label;
    outgoing_ += bytes.substr(0, length);
    source.at_line_start = bytes[length - 1] == '\n';
    bytes.remove_prefix(length);
  }
}

void Merger::write_out() {
  const ssize_t count = write(sink_.get(), outgoing_.data(), outgoing_.size());
  if (count >= 0) {
    outgoing_.erase(0, count);
  } else if (!is_passing_error()) {
    sink_error_ = errno;
    outgoing_.clear();
    for (Source& source : sources_) source.fd.reset();
  }
}

void Splitter::add_sink(Fd sink) {
  set_nonblocking(sink.get());
  sinks_.push_back({std::move(sink)});
}

void Splitter::watch(PollSet& set) {
  std::erase_if(sinks_, [](const Sink& sink) { return !sink.fd; });
  bool all_written = true;
  for (Sink& sink : sinks_) {
    if (sink.written == block_.size()) continue;
    all_written = false;
    set.add(sink.fd.get(), POLLOUT, [this, &sink] {
      const std::string_view rest = std::string_view(block_).substr(sink.written);
      const ssize_t count = write(sink.fd.get(), rest.data(), rest.size());
      if (count >= 0) sink.written += count;
      if (count < 0 && !is_passing_error()) sink.fd.reset();
    });
  }
  if (all_written && !sinks_.empty()) set.add(source_.get(), POLLIN, [this] { read_block(); });
}

void Splitter::read_block() {
  // Most steps have no input, and clearing a whole block would be a twentieth of srun's work.
  constexpr size_t kLeastBlockSize = 2048;
  block_.resize(std::clamp(8 * block_.size(), kLeastBlockSize, kBlockSize));
  const ssize_t count = read(source_.get(), block_.data(), block_.size());
  const bool ended = count == 0 || (count < 0 && !is_passing_error());
  block_.resize(std::max<ssize_t>(count, 0));
  for (Sink& sink : sinks_) sink.written = 0;
  if (ended) sinks_.clear();
}

}  // namespace bulkhead::inline base
