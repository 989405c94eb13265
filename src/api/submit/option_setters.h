// Readers for the options that only set a member of the draft.
#pragma once

#include <string>
#include <string_view>
#include <tuple>

#include "api/submit/option_values.h"

namespace bulkhead::api::inline submit {

// The member, in whichever part of the draft has it.
template <class T, class Part>
T& member_of(OptionDraft& draft, T Part::*member) {
  JobOptions& options = draft.options;
  const auto parts = std::tie(options, options.step, options.step.layout, options.submit,
                              draft.spec(), draft.spec().mail, draft.resources(), draft.gpus);
  return std::get<Part&>(parts).*member;
}

template <auto Member>
Applied text(OptionDraft& draft, std::string_view value) {
  member_of(draft, Member) = std::string(value);
  return {};
}

template <auto Member, bool Value = true>
Applied flag(OptionDraft& draft, std::string_view) {
  member_of(draft, Member) = Value;
  return {};
}

template <auto Member, auto Parse = parse_count>
Applied parsed(OptionDraft& draft, std::string_view value) {
  return Parse(draft, value, member_of(draft, Member));
}

}  // namespace bulkhead::api::inline submit
