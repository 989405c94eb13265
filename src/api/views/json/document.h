// Writes JSON or YAML as it goes, so that a long listing is never held whole.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bulkhead::api::inline views {

// A path such as "time/limit" names a member within objects. These are opened and closed as the
// paths require, so the members of one must be written together. In a list, the path is "".
class Document {
 public:
  enum class Syntax : uint8_t { kJson, kYaml };

  // Begins the outermost object.
  explicit Document(Syntax syntax);

  void open_object(std::string_view path = "") { open(path, false); }
  void open_list(std::string_view path) { open(path, true); }
  // The last that was opened, or else the outermost object.
  void close();

  // Bytes that are not UTF-8 become U+FFFD.
  void text(std::string_view path, std::string_view value);
  void texts(std::string_view path, const std::vector<std::string>& values);
  // An unknown one is null.
  void number(std::string_view path, std::optional<int64_t> value);
  void real(std::string_view path, std::optional<double> value);
  void flag(std::string_view path, bool value) { literal(path, value ? "true" : "false"); }
  void null(std::string_view path) { literal(path, "null"); }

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
  // What has been written since the last call.
  std::string take() { return std::exchange(written_, {}); }

 private:
  struct Level {
    bool is_list = false;
    bool is_empty = true;
    std::string implied_by;  // its name, if a path has opened it
  };

  void open(std::string_view path, bool is_list);
  void literal(std::string_view path, std::string_view value);
  void go_to(std::string_view path);
  void begin_item(std::string_view name);
  void push(Level level);
  void pop();
  void new_line(size_t depth);

  bool is_json_;
  std::vector<Level> levels_;
  std::string written_;
};

}  // namespace bulkhead::api::inline views
