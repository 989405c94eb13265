// Readers for the options that only set a member of the draft.
#pragma once

#include <string>
#include <string_view>

#include "api/submit/option_values.h"

namespace bulkhead {

// The part of the draft that has a given member.
template <class T>
JobOptions& owner(OptionDraft& draft, T JobOptions::*) {
  return draft.options;
}
template <class T>
StepOptions& owner(OptionDraft& draft, T StepOptions::*) {
  return draft.options.step;
}
template <class T>
Submit& owner(OptionDraft& draft, T Submit::*) {
  return draft.options.submit;
}
template <class T>
JobSpec& owner(OptionDraft& draft, T JobSpec::*) {
  return draft.spec();
}
template <class T>
Resources& owner(OptionDraft& draft, T Resources::*) {
  return draft.resources();
}
template <class T>
StepLayout& owner(OptionDraft& draft, T StepLayout::*) {
  return draft.options.step.layout;
}
template <class T>
Mail& owner(OptionDraft& draft, T Mail::*) {
  return draft.spec().mail;
}
template <class T>
GpuRequest& owner(OptionDraft& draft, T GpuRequest::*) {
  return draft.gpus;
}

template <auto Member>
Applied text(OptionDraft& draft, std::string_view value) {
  owner(draft, Member).*Member = std::string(value);
  return {};
}

template <auto Member, bool Value = true>
Applied flag(OptionDraft& draft, std::string_view) {
  owner(draft, Member).*Member = Value;
  return {};
}

template <auto Member, auto Parse = parse_count>
Applied parsed(OptionDraft& draft, std::string_view value) {
  return Parse(draft, value, owner(draft, Member).*Member);
}

}  // namespace bulkhead
