#pragma once

#include <utility>
#include <variant>

#include "api/session/session.h"

namespace bulkhead::front::inline cli {

// Follows a listing to its last page, and calls `visit` with each entry's id and body.
template <class Body, class Visit>
api::Answer<void> for_each_in_trail(api::Session& session, ListTrail listing, Visit visit) {
  while (true) {
    api::Answer<TrailPage> page = session.ask<TrailPage>(listing);
    if (!page) return tl::unexpected(std::move(page.error()));
    for (const TrailEntry& entry : page->entries) {
      if (const auto* body = std::get_if<Body>(&entry.body)) visit(entry.id, *body);
    }
    if (!page->next) return {};
    listing.after = *page->next;
  }
}

}  // namespace bulkhead::front::inline cli
