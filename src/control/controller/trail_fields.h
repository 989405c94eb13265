// Jobs' edits, partitions and reservations as the KEY=VALUE words of a transaction.
#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "base/format.h"
#include "model/requests.h"

namespace bulkhead::control::inline controller {

class TrailFields {
 public:
  void add(std::string_view key, const std::string& text) { put(key, format("'{}'", text)); }
  void add(std::string_view key, const std::vector<std::string>& names);
  void add(std::string_view key, const std::vector<Counted>& list);
  void add(std::string_view key, bool is_so) { put(key, is_so ? "yes" : "no"); }
  template <class Number>
  requires std::is_arithmetic_v<Number>
  void add(std::string_view key, Number number) { put(key, format("{}", number)); }
  template <class T>
  void add(std::string_view key, const std::optional<T>& value) {
    if (value) add(key, *value);
  }
  void add_minutes(std::string_view key, std::optional<uint32_t> minutes);
  void add_time(std::string_view key, std::optional<UnixTime> time);
  void put(std::string_view key, std::string value) {
    fields_.push_back({std::string(key), std::move(value)});
  }

  std::string text() const;
  // Only those that differ, and with `tells_former` each with the value that it had.
  std::string text_against(const TrailFields& before, bool tells_former) const;

 private:
  std::vector<Setting> fields_;
};

// Of the resources, streams and mail, those that differ from `spec`'s.
std::string describe_edits(const JobEdits& edits, const JobSpec& spec);
TrailFields trail_fields_of(const Partition& partition);
TrailFields trail_fields_of(const Reservation& reservation);

}  // namespace bulkhead::control::inline controller
