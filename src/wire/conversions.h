// What the generated codec builds on. No other file includes this one or the generated types.
#pragma once

#include <type_traits>

#include "node.pb.h"
#include "wire/codec.h"
#include "wire/node_messages.h"

namespace bulkhead {

template <class T>
decltype(auto) scalar(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return static_cast<uint32_t>(value);
  } else {
    return (value);
  }
}

template <class From, class To>
requires std::is_arithmetic_v<From>
bool take(From from, To& to) {
  to = static_cast<To>(from);
  return true;
}

inline bool take(const std::string& from, std::string& to) {
  to = from;
  return true;
}

void put(const JobSpec& plain, pb::JobSpec& message);
bool take(const pb::JobSpec& message, JobSpec& plain);

inline void put(const std::shared_ptr<const JobSpec>& plain, pb::JobSpec& message) {
  if (plain) put(*plain, message);
}

inline bool take(const pb::JobSpec& message, std::shared_ptr<const JobSpec>& plain) {
  auto spec = std::make_shared<JobSpec>();
  plain = spec;
  return take(message, *spec);
}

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
bool well_formed(const T& plain) {
  if constexpr (requires { plain.well_formed(); }) return plain.well_formed();
  return true;
}

}  // namespace bulkhead

#define BH_DEFINE_CODEC(Type)                                                    \
  template <>                                                                    \
  std::string encode(const Type& value) {                                        \
    pb::Type message;                                                            \
    put(value, message);                                                         \
    return message.SerializeAsString();                                          \
  }                                                                              \
  template <>                                                                    \
  std::optional<Type> decode(std::string_view bytes) {                           \
    pb::Type message;                                                            \
    std::optional<Type> value(std::in_place);                                    \
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || \
        !take(message, *value)) {                                                \
      value.reset();                                                             \
    }                                                                            \
    return value;                                                                \
  }
