// Moves the bytes of a step's streams. Buffers are bounded, so a slow reader slows the writers.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/poll_set.h"

namespace bulkhead::inline base {

// Makes missing folders. Writes always go to the end, since several processes may share the file.
Result<Fd> open_output(const std::string& path, bool keep_content);
Result<Fd> open_input(const std::string& path);

// Many sources into one sink.
class Merger {
 public:
  using Tap = std::function<void(std::string_view)>;  // sees a source's bytes as they are read

  // With `whole_lines`, one source's line is not broken up by another's.
  Merger(Fd sink, bool whole_lines) : sink_(std::move(sink)), whole_lines_(whole_lines) {}

  // The label goes before each line.
  void add_source(Fd source, std::string label = "", Tap tap = nullptr);
  // Whole lines of the owner's own.
  void add_text(std::string_view lines) {
    if (sink_error_ == 0) outgoing_ += lines;
  }
  void watch(PollSet& set);
  // Takes what the sources hold now as their end, even if a stray process keeps one open.
  void end_when_dry() { ending_ = true; }
  bool done() const;
  // errno of the write that failed, after which the sources are closed.
  int sink_error() const { return sink_error_; }

 private:
  struct Source {
    Fd fd;
    std::string label;
    Tap tap;
    std::string held;
    bool at_line_start = true;
  };

  void read_from(Source& source);
  void pass_on(Source& source, std::string_view bytes);
  void write_out();

  Fd sink_;
  bool whole_lines_;
  bool ending_ = false;
  int sink_error_ = 0;
  std::vector<Source> sources_;
  std::string outgoing_;
};

// One source, copied into every sink that stays open.
class Splitter {
 public:
  explicit Splitter(Fd source) : source_(std::move(source)) {}

  void add_sink(Fd sink);
  void watch(PollSet& set);

 private:
  struct Sink {
    Fd fd;
    size_t written = 0;
  };

  void read_block();

  Fd source_;
  std::vector<Sink> sinks_;
  std::string block_;
};

}  // namespace bulkhead::inline base
