// The bytes are a mask of the figures that are set and those figures, then a mask of the texts that
// differ from the pattern's and those differences. All numbers are varints.
#include "model/packed_spec.h"

#include <algorithm>
#include <concepts>
#include <optional>
#include <utility>

namespace bulkhead::inline model {
namespace {

constexpr size_t kRequestTexts = 4;
constexpr size_t kOwnTexts = 19;

template <class Visit>
void for_each_figure(JobSpec& spec, Visit visit) {
  Resources& request = spec.resources;
  visit(spec.time_limit_minutes, request.tasks, request.memory_per_node_mb,
        request.memory_per_cpu_mb, request.cpus_per_task, request.before_adjustment, spec.nice,
        request.min_nodes, request.max_nodes, request.tasks_per_node, request.gpus,
        request.gpus_per_task, request.cpus_per_gpu, request.memory_per_gpu_mb,
        request.min_cpus_per_node, request.exclusive, request.tmp_disk_mb, spec.begin_time,
        spec.deadline, spec.least_minutes, spec.fixed_priority, spec.site_factor);
}

// In the order of SpecReader::Depth.
template <class Visit>
void for_each_text(JobSpec& spec, Visit visit) {
  Resources& request = spec.resources;
  visit(request.gres, request.constraint, request.required_nodes, request.excluded_nodes, spec.name,
        spec.submit_line, spec.streams.output, spec.arguments, spec.script_digest,
        spec.environment_digest, spec.command, spec.work_dir, spec.submit_dir, spec.streams.error,
        spec.streams.input, spec.comment, spec.submit_host, spec.quoted_submit_line, spec.notes);
}

// Calls `visit(field, bit)` for each of the fields that it is given.
template <class Visit>
auto one_by_one(Visit visit) {
  return [visit](auto&... fields) {
    size_t place = 0;
    (visit(fields, place++), ...);
  };
}

class PackedOut {
 public:
  void put(std::integral auto value) {
    auto number = static_cast<uint64_t>(value);
    for (; number >= 128; number >>= 7) bytes += static_cast<char>(number | 128);
    bytes += static_cast<char>(number);
  }
  void put(std::string_view text) {
    put(text.size());
    bytes += text;
  }
  void put(const Counted& item) { put_all(item.name, item.type, item.count); }
  void put(const AdjustableFigures& figures) {
    const auto& [a, b, c, d, e, f, g] = figures;
    put_all(a, b, c, d, e, f, g);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  void put_all(const auto&... values) { (put(values), ...); }

  // The lengths of the common start and of the common end, and what lies between.
  void put_difference(std::string_view text, std::string_view model) {
    const size_t head = std::ranges::mismatch(text, model).in1 - text.begin();
    text.remove_prefix(head);
    model.remove_prefix(head);
    const size_t tail =
        std::mismatch(text.rbegin(), text.rend(), model.rbegin(), model.rend()).first -
        text.rbegin();
    text.remove_suffix(tail);
    put_all(head, tail, text);
  }

  std::string bytes;
};

class PackedIn {
 public:
  explicit PackedIn(std::string_view bytes) : rest_(bytes) {}

  bool is_sound() const { return is_sound_; }

  uint64_t number() {
    uint64_t number = 0;
    for (int shift = 0; !rest_.empty() && shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      number |= uint64_t{byte & 127U} << shift;
      if (byte < 128) return number;
    }
    return give_up().size();
  }

  template <std::integral Number>
  void take(Number& value) {
    value = static_cast<Number>(number());
  }
  void take(std::string& value) { value = text(); }
  void take(Counted& item) { take_all(item.name, item.type, item.count); }
  void take(AdjustableFigures& figures) {
    auto& [a, b, c, d, e, f, g] = figures;
    take_all(a, b, c, d, e, f, g);
  }
  template <class T>
  void take(std::optional<T>& value) {
    value.reset();
    if (number() != 0) take(value.emplace());
  }
  void take_all(auto&... values) { (take(values), ...); }

  void take_difference(std::string& value, std::string_view model) {
    const uint64_t head = number();
    const uint64_t tail = number();
    const std::string_view middle = text();
    if (head > model.size() || tail > model.size()) return void(give_up());
    value.assign(model.data(), head).append(middle).append(model.substr(model.size() - tail));
  }

  // The items that the list has already lend their memory.
  template <class Item>
  bool take_rest(std::vector<Item>& list) {
    size_t count = 0;
    for (; !rest_.empty(); ++count) take(count < list.size() ? list[count] : list.emplace_back());
    list.resize(count);
    return is_sound_;
  }

 private:
  std::string_view give_up() {
    is_sound_ = false;
    return rest_ = {};
  }

  std::string_view text() {
    const uint64_t size = number();
    if (size > rest_.size()) return give_up();
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
  bool is_sound_ = true;
};

std::string as_text(std::string text) { return text; }

template <class Item>
std::string as_text(std::vector<Item> list) {
  PackedOut out;
  for (const Item& item : list) out.put(item);
  return std::move(out.bytes);
}

constexpr uint64_t bit_at(size_t place) { return uint64_t{1} << place; }

}  // namespace

OwnPart take_own_part(JobSpec& spec) {
  uint64_t set = 0;
  PackedOut values;
  for_each_figure(spec, one_by_one([&]<class T>(T& figure, size_t place) {
                    if (figure == T{}) return;
                    set |= bit_at(place);
                    values.put(std::exchange(figure, T{}));
                  }));
  PackedOut mask;
  mask.put(set);
  OwnPart own{mask.bytes + values.bytes, std::vector<std::string>(kOwnTexts)};
  for_each_text(spec, one_by_one([&]<class T>(T& text, size_t place) {
                  own.texts.at(place) = as_text(std::move(text));
                  T().swap(text);
                }));
  return own;
}

std::string pack_own_part(const OwnPart& own, const SpecPattern& pattern) {
  uint64_t differing = 0;
  for (size_t i = 0; i < kOwnTexts; ++i)
    differing |= own.texts[i] != pattern.texts[i] ? bit_at(i) : 0;
  PackedOut out{own.figures};
  out.put(differing);
  for (size_t i = 0; i < kOwnTexts; ++i) {
    if ((differing & bit_at(i)) != 0) out.put_difference(own.texts[i], pattern.texts[i]);
  }
  return std::move(out.bytes);
}

bool SpecReader::read(const SpecPattern& pattern, std::string_view packed, Depth depth) {
  if (pattern.texts.size() != kOwnTexts) return false;
  if (!spec_) spec_ = std::make_shared<JobSpec>();
  if (std::exchange(pattern_, pattern.id) != pattern.id) {
    *spec_ = pattern.common;
    unlike_pattern_ = 0;
    for (size_t i = 0; i < kOwnTexts; ++i)
      unlike_pattern_ |= pattern.texts[i].empty() ? 0 : bit_at(i);
  }
  PackedIn in(packed);
  const uint64_t set = in.number();
  for_each_figure(*spec_, one_by_one([&]<class T>(T& figure, size_t place) {
    if ((set & bit_at(place)) != 0) return in.take(figure);
    figure = T{};
  }));

  const size_t texts = depth == Depth::kWhole  ? kOwnTexts
                       : depth == Depth::kName ? kRequestTexts + 1
                                               : kRequestTexts;
  const uint64_t wanted = bit_at(texts) - 1;
  const uint64_t differing = in.number() & wanted;
  const uint64_t outdated = differing | (unlike_pattern_ & wanted);
  unlike_pattern_ = (unlike_pattern_ & ~wanted) | differing;
  bool lists_are_sound = true;
  for_each_text(*spec_, one_by_one([&]<class T>(T& field, size_t place) {
    if ((outdated & bit_at(place)) == 0) return;
    const auto read_into = [&](std::string& text) {
      if ((differing & bit_at(place)) != 0) return in.take_difference(text, pattern.texts[place]);
      text = pattern.texts[place];
    };
    if constexpr (std::same_as<T, std::string>) {
      read_into(field);
    } else {
      read_into(list_);
      lists_are_sound &= PackedIn(list_).take_rest(field);
    }
  }));
  return in.is_sound() && lists_are_sound;
}

}  // namespace bulkhead::inline model
