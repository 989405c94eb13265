// The objects of v0.0.37 and v0.0.38, made from today's.
#pragma once

#include <cstdint>
#include <string_view>

#include "api/views/json/document.h"

namespace bulkhead::front::inline web {

enum class ItemKind : uint8_t { kJob, kNode, kPartition, kPing, kOther };

// Writes the members of `today`, a JSON Document's text.
void write_in_old_shape(api::Document& out, ItemKind kind, std::string_view today);

}  // namespace bulkhead::front::inline web
