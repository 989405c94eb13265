// The three tables of `bulkhead top`.
#pragma once

#include <optional>

#include "api/views/styled_text.h"
#include "front/top/board.h"

namespace bulkhead::front::inline top {

// The headings, and `count` rows from `first`. On a narrow terminal the least needed columns go.
api::TextLines draw_pane(const Board& board, Pane pane, size_t first, size_t count,
                         const Look& look);

// Empty for what is unknown.
api::TextLine draw_share_bar(std::optional<double> share, size_t columns, api::Tone tone,
                             const Look& look);
// "-" for what is unknown.
std::string percent_text(std::optional<double> share);

}  // namespace bulkhead::front::inline top
