// Writes JSON or YAML as it goes, so that a long listing is never held whole.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::api::inline views {

// A path such as "time/limit" names a member within objects. These are opened and closed as the
// paths require, so the members of one must be written together. In a list, the path is "".
class Document {
 public:
  enum class Syntax : uint8_t { kJson, kYaml };
  static constexpr size_t kIndentWidth = 2;

  // Begins the outermost object.
  explicit Document(Syntax syntax);

  void open_object(std::string_view path = "") { open(path, false); }
  void open_list(std::string_view path) { open(path, true); }
  // The last that was opened, or else the outermost object.
  void close();

  // Bytes that are not UTF-8 become U+FFFD.
  void text(std::string_view path, std::string_view value);
  void texts(std::string_view path, const std::vector<std::string>& values);
  // A list of one text.
  void word(std::string_view path, std::string_view value);
  // An unknown one is null.
  void number(std::string_view path, std::optional<int64_t> value);
  void real(std::string_view path, std::optional<double> value);
  void flag(std::string_view path, bool value);
  // Slurm's {set, infinite, number}, which makes up most lines of a job.
  void triple(std::string_view path, std::optional<int64_t> value, bool is_infinite);
  void null(std::string_view path) { literal(path, "null"); }
  // A text, number, flag or null as a Document has written it.
  void literal(std::string_view path, std::string_view value);

  // An object, whose members `write` writes.
  template <class Write>
  void object(std::string_view path, Write write) {
    open_object(path);
    write();
    close();
  }
  // A list with an object for each item, whose members `write` writes.
  template <class Items, class Write>
  void objects(std::string_view path, const Items& items, Write write) {
    open_list(path);
    for (const auto& item : items) object("", [&] { write(item); });
    close();
  }

  // Closes the outermost object, and takes the rest.
  std::string finish();
  // What has been written and not yet taken.
  std::string take();
  // The same, once there are `least` bytes of it, and else nothing. It lasts until the next write.
  std::string_view take_piece(size_t least);

 private:
  struct Level {
    bool is_list = false;
    bool is_empty = true;
    uint32_t name_size = 0;  // in implied_, if a path has opened it
  };

  void open(std::string_view path, bool is_list);
  // The name of the member at `path`, once its object is the innermost that is open.
  std::string_view reach(std::string_view path);
  std::string_view change_objects(std::string_view path);
  // Returns where the value goes, with room for `size` bytes. end_at() must follow.
  char* begin_item(std::string_view name, size_t size);
  void end_at(const char* end) { size_ = end - buffer_.data(); }
  void write_flag(std::string_view name, bool value);
  void write_number(std::string_view name, std::optional<int64_t> value);
  void push(std::string_view name, Level level);
  void pop();
  char* room_for(size_t size);
  void append(std::string_view text);
  void append_escaped(std::string_view text);

  bool is_json_;
  std::vector<Level> levels_;
  std::string implied_;  // the names of the open objects that paths have opened, end to end
  std::string buffer_;   // what has been written, and room
  size_t size_ = 0;
};

}  // namespace bulkhead::api::inline views
