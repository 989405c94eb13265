// What the generated codec builds on: Protocol Buffers' wire format, straight from and to structs.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <memory>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/enum_words.h"
#include "model/job_spec.h"
#include "wire/codec.h"
#include "wire/other_releases.h"

namespace bulkhead::inline wire {

// A value of the schema's type as a varint. Negative ones take all 64 bits.
template <class Schema, class T>
uint64_t widened(T value) {
  return static_cast<uint64_t>(static_cast<Schema>(value));
}

// Ends the decode() that is under way.
[[noreturn]] void refuse_bytes();

// How many values the enum has. The generated code has a specialisation for each.
template <class Enum>
uint32_t enum_size();

template <class To, class From>
void assign(To& to, From from) {
  to = static_cast<To>(from);
  if constexpr (std::is_enum_v<To>) {
    if (from < enum_size<To>()) return;
    if constexpr (requires { stand_in(to); }) {
      to = stand_in(to);
    } else {
      refuse_bytes();
    }
  } else if constexpr (sizeof(To) < sizeof(From)) {
    if (static_cast<From>(to) != from) refuse_bytes();
  }
}

class Encoder {
 public:
  void always(uint32_t field, uint64_t value);
  void always(uint32_t field, double value);
  void always(uint32_t field, std::string_view value);
  void unless_zero(uint32_t field, uint64_t value) {
    if (value != 0) always(field, value);
  }
  void unless_zero(uint32_t field, double value) {
    if (std::bit_cast<uint64_t>(value) != 0) always(field, value);
  }
  void unless_zero(uint32_t field, std::string_view value) {
    if (!value.empty()) always(field, value);
  }
  void unless_zero(uint32_t field, const std::same_as<RefusalMessage> auto& value) {
    unless_zero(field, value.text);
  }
  void unless_zero(uint32_t field, HasWords auto value) { unless_zero(field, word_for(value)); }

  // Around a field whose length is not known yet.
  size_t open(uint32_t field);
  void close(size_t opened);

  // Whatever the Decoder will count.
  template <class T>
  const T& counted(const T& value) {
    memory_ += sizeof(T);
    return value;
  }

  template <class Schema, class List>
  void packed(uint32_t field, const List& values) {
    if (values.empty()) return;
    const size_t opened = open(field);
    for (const auto value : values) varint(widened<Schema>(counted(value)));
    close(opened);
  }

  // A message that is too short for the memory that it stands for is padded, so that whatever is
  // encoded can be decoded.
  std::string finish();

 private:
  void varint(uint64_t value);

  std::string bytes_;
  size_t memory_ = 0;
};

constexpr uint32_t key(uint32_t field, uint32_t wire_type) { return field << 3 | wire_type; }

// The fields of one message.
class Decoder {
 public:
  // `allowance` is the memory that lists and boxes may still take, in all the nested messages.
  Decoder(protozero::data_view bytes, size_t* allowance) : reader_(bytes), allowance_(allowance) {}

  uint32_t next();  // the field's key(), or 0 at the end
  void skip();
  uint64_t varint();
  double real();
  std::string_view text();
  void text(std::string& value) { value = text(); }
  void text(RefusalMessage& value) {
    text(value.text);
    value.code = from_word<RefusalCode>(value.text).value_or(kInOtherWords);
  }
  template <HasWords Enum>
  void text(Enum& value) {
    value = from_word<Enum>(text()).value_or(Enum{});
  }
  Decoder inner();
  Decoder nothing() const { return {{}, allowance_}; }

  template <class T>
  T& counted(T& value) {
    charge(sizeof(T));
    return value;
  }

  template <class List>
  auto& add(List& list) {
    return counted(list.emplace_back());
  }

  template <class Schema, class List>
  void packed(List& list) {
    for (const uint64_t value : reader_.get_packed_uint64()) {
      assign(add(list), static_cast<Schema>(value));
    }
  }

 private:
  void charge(size_t bytes);

  protozero::pbf_reader reader_;
  size_t* allowance_;
};

void put(Encoder& out, const JobSpec& plain);
void take(Decoder in, JobSpec& plain);
void put(Encoder& out, const std::shared_ptr<const JobSpec>& plain);
void take(Decoder in, std::shared_ptr<const JobSpec>& plain);

// The variant that a oneof maps to: the value itself, or its member `body`.
template <class T>
auto& body_of(T& plain) {
  if constexpr (requires { plain.body; }) {
    return plain.body;
  } else {
    return plain;
  }
}

template <class T>
void complete(T& plain) {
  if constexpr (requires { upgrade(plain); }) upgrade(plain);
  if constexpr (requires { plain.well_formed(); }) {
    if (!plain.well_formed()) refuse_bytes();
  }
}

bool decode_erased(std::string_view bytes, void* value, void (*take_value)(Decoder, void*));

}  // namespace bulkhead::inline wire

#define BH_DEFINE_CODEC(Type)                                                                \
  template <>                                                                                \
  std::string encode(const Type& value) {                                                    \
    Encoder out;                                                                             \
    put(out, value);                                                                         \
    return out.finish();                                                                     \
  }                                                                                          \
  template <>                                                                                \
  std::optional<Type> decode(std::string_view bytes) {                                       \
    std::optional<Type> value(std::in_place);                                                \
    const auto take_value = [](Decoder in, void* to) { take(in, *static_cast<Type*>(to)); }; \
    if (!decode_erased(bytes, &*value, take_value)) value.reset();                           \
    return value;                                                                            \
  }
