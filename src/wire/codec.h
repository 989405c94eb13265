// Bytes from plain values and back, for every struct that the .proto files mirror.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bulkhead::inline wire {

template <class T>
std::string encode(const T& value);

// Nothing if the bytes are malformed, or hold a kind of message that this release does not know.
template <class T>
std::optional<T> decode(std::string_view bytes);

}  // namespace bulkhead::inline wire
