// A record is this message of Protocol Buffers, which is far smaller than a list of points:
//   uint32 interval_ms = 1; uint64 length_ms = 2; optional uint64 memory_limit_bytes = 3;
//   uint32 points = 4; repeated sint64 COLUMN = 5 and up, one for each figure of UsePoint.
// A column begins with a unit that divides all of its figures. A point's level is its figure in
// units plus one, or 0 if it is unknown. The changes of level follow, less any zeros at the end.
#include "control/store/timelines.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "control/store/schema.h"

namespace bulkhead::control::inline store {
namespace {

enum RecordField : uint8_t { kIntervalField = 1, kLengthField, kLimitField, kPointsField };

template <class Visit>
void for_each_column(Visit visit) {
  visit(5, &UsePoint::memory_bytes);
  visit(6, &UsePoint::cache_bytes);
  visit(7, &UsePoint::cpu_permille);
  visit(8, &UsePoint::stall_permille);
  visit(9, &UsePoint::read_bytes_per_second);
  visit(10, &UsePoint::written_bytes_per_second);
  visit(11, &UsePoint::gpu_permille);
  visit(12, &UsePoint::gpu_memory_bytes);
}

template <class T>
std::vector<int64_t> pack_column(const std::vector<UsePoint>& points,
                                 std::optional<T> UsePoint::*figure) {
  uint64_t unit = 0;
  for (const UsePoint& point : points) unit = std::gcd(unit, uint64_t{(point.*figure).value_or(0)});
  unit = std::max<uint64_t>(unit, 1);
  std::vector<int64_t> column{static_cast<int64_t>(unit)};
  uint64_t before = 0;
  for (const UsePoint& point : points) {
    const std::optional<T>& value = point.*figure;
    const uint64_t level = value ? *value / unit + 1 : 0;
    column.push_back(static_cast<int64_t>(level - before));
    before = level;
  }
  while (column.back() == 0) column.pop_back();
  return column;
}

template <class T>
void unpack_column(const std::vector<int64_t>& column, std::optional<T> UsePoint::*figure,
                   std::vector<UsePoint>& points) {
  uint64_t level = 0;
  for (size_t i = 0; i < points.size(); ++i) {
    if (i + 1 < column.size()) level += column[i + 1];
    if (level != 0) points[i].*figure = static_cast<T>((level - 1) * column[0]);
  }
}

UseTimeline read_fields(protozero::pbf_reader in) {
  UseTimeline timeline;
  std::map<uint32_t, std::vector<int64_t>> columns;
  while (in.next()) {
    const uint32_t field = in.tag();
    if (field > kPointsField && in.has_wire_type(protozero::pbf_wire_type::length_delimited)) {
      for (const int64_t entry : in.get_packed_sint64()) columns[field].push_back(entry);
    } else if (!in.has_wire_type(protozero::pbf_wire_type::varint)) {
      in.skip();
    } else {
      const uint64_t value = in.get_uint64();
      if (field == kIntervalField) timeline.interval_ms = static_cast<uint32_t>(value);
      if (field == kLengthField) timeline.length_ms = value;
      if (field == kLimitField) timeline.memory_limit_bytes = value;
      if (field == kPointsField) timeline.points.resize(std::min<uint64_t>(value, kMostUsePoints));
    }
  }
  for_each_column(
      [&](uint32_t field, auto figure) { unpack_column(columns[field], figure, timeline.points); });
  return timeline;
}

}  // namespace

std::string pack_timeline(const UseTimeline& timeline) {
  std::string record;
  protozero::pbf_writer out(record);
  out.add_uint32(kIntervalField, timeline.interval_ms);
  out.add_uint64(kLengthField, timeline.length_ms);
  if (timeline.memory_limit_bytes) out.add_uint64(kLimitField, *timeline.memory_limit_bytes);
  out.add_uint64(kPointsField, timeline.points.size());
  for_each_column([&](uint32_t field, auto figure) {
    const std::vector<int64_t> column = pack_column(timeline.points, figure);
    if (column.size() > 1) out.add_packed_sint64(field, column.begin(), column.end());
  });
  return record;
}

Result<UseTimeline> unpack_timeline(std::string_view record) {
  try {
    return read_fields({record.data(), record.size()});
  } catch (const protozero::exception&) {
    return fail("the store holds a damaged timeline");
  }
}

Result<> put_timeline(Database& database, int64_t key, std::string_view record) {
  return database.queue(
      "INSERT INTO timelines VALUES (?1, ?2) ON CONFLICT (attempt) DO UPDATE SET record = ?2",
      {key, record});
}

Result<> add_timelines(Database& database, const std::vector<TimelinePart>& parts) {
  if (parts.empty()) return {};
  std::map<int64_t, UseTimeline> merged;
  for (const TimelinePart& part : parts) add_node(merged[row_key(part.attempt)], part.timeline);
  for (auto& entry : merged) {
    // A damaged row is replaced: it must not keep the job from ending.
    BH_TRY(database.queue("SELECT record FROM timelines WHERE attempt = ?", {entry.first},
                          [&timeline = entry.second](const Row& row) {
                            add_node(timeline,
                                     unpack_timeline(row.bytes(0)).value_or(UseTimeline()));
                            return true;
                          }));
  }
  BH_TRY(database.flush());
  for (const auto& [key, timeline] : merged) {
    if (!timeline.points.empty()) BH_TRY(put_timeline(database, key, pack_timeline(timeline)));
  }
  return {};
}

}  // namespace bulkhead::control::inline store
