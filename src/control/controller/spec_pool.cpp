#include "control/controller/spec_pool.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "control/sched/queue.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr size_t kPlainTexts = 13;
using Texts = std::array<std::string, kPlainTexts + 2>;  // and the arguments and the notes

// The name comes first, for name_of().
std::array<std::string*, kPlainTexts> plain_texts(JobSpec& spec) {
  return {&spec.name,
          &spec.comment,
          &spec.work_dir,
          &spec.submit_dir,
          &spec.submit_host,
          &spec.submit_line,
          &spec.command,
          &spec.streams.input,
          &spec.streams.output,
          &spec.streams.error,
          &spec.script_digest,
          &spec.environment_digest,
          &spec.quoted_submit_line};
}

void put_number(std::string& out, size_t number) {
  for (; number >= 128; number >>= 7) out += static_cast<char>(number | 128);
  out += static_cast<char>(number);
}

size_t take_number(const char*& in) {
  size_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(*in++);
    number |= size_t{byte & 127U} << shift;
    if (byte < 128) return number;
  }
}

std::string flatten(const std::vector<std::string>& list) {
  std::string flat;
  for (const std::string& item : list) {
    put_number(flat, item.size());
    flat += item;
  }
  return flat;
}

std::vector<std::string> unflatten(const std::string& flat) {
  std::vector<std::string> list;
  for (const char* in = flat.data(); in != flat.data() + flat.size(); in += list.back().size()) {
    const size_t size = take_number(in);
    list.emplace_back(in, size);
  }
  return list;
}

Texts take_texts(JobSpec& spec) {
  Texts texts;
  const auto fields = plain_texts(spec);
  for (size_t i = 0; i < kPlainTexts; ++i) texts[i].swap(*fields[i]);
  texts[kPlainTexts] = flatten(std::exchange(spec.arguments, {}));
  texts[kPlainTexts + 1] = flatten(std::exchange(spec.notes, {}));
  return texts;
}

// 0 if they are equal. Else one more than the length of the common start, the length of the common
// end, and the length and the bytes of what lies between.
void put_difference(std::string& out, std::string_view text, std::string_view model) {
  if (text == model) return put_number(out, 0);
  const size_t head =
      std::mismatch(text.begin(), text.end(), model.begin(), model.end()).first - text.begin();
  text.remove_prefix(head);
  model.remove_prefix(head);
  const size_t tail =
      std::mismatch(text.rbegin(), text.rend(), model.rbegin(), model.rend()).first - text.rbegin();
  text.remove_suffix(tail);
  for (const size_t number : {head + 1, tail, text.size()}) put_number(out, number);
  out += text;
}

std::string take_difference(const char*& in, const std::string& model) {
  const size_t head = take_number(in);
  if (head == 0) return model;
  const size_t tail = take_number(in);
  const size_t size = take_number(in);
  in += size;
  return model.substr(0, head - 1).append(in - size, size).append(model, model.size() - tail);
}

std::string_view bytes_after(const uint32_t* holders) {
  const char* in = reinterpret_cast<const char*>(holders + 1);
  const size_t size = take_number(in);
  return {in, size};
}

size_t cost_of(std::string_view difference) {
  constexpr size_t kForEachBlock = 24;  // its head, and what the allocator adds
  return difference.size() + kForEachBlock;
}

}  // namespace

struct SpecPool::Pattern : JobSpec {
  Texts texts;
  size_t jobs = 0;
};

size_t SpecPool::Hash::operator()(const JobSpec* spec) const {
  const std::hash<std::string> of_text;
  return hash_of_shape(*spec) + spec->begin_time + of_text(spec->wckey) +
         of_text(spec->admin_comment);
}

void SpecPool::Release::operator()(uint32_t* holders) const {
  if (--*holders == 0) delete[] holders;
}

SpecPool::Difference SpecPool::keep(JobId job, const std::string& bytes) {
  if (const auto next = differences_.lower_bound(job); next != differences_.begin()) {
    uint32_t* holders = std::prev(next)->second.get();
    if (bytes_after(holders) == bytes) return Difference(&++*holders);
  }
  std::string sized;
  put_number(sized, bytes.size());
  sized += bytes;
  Difference block(new uint32_t[1 + (sized.size() + sizeof(uint32_t) - 1) / sizeof(uint32_t)]{1});
  std::memcpy(block.get() + 1, sized.data(), sized.size());
  difference_bytes_ += cost_of(bytes);
  return block;
}

void SpecPool::pack(Job& job) {
  JobSpec blank = *job.spec;
  const Texts texts = take_texts(blank);
  auto found = patterns_.find(&blank);
  if (found == patterns_.end()) {
    const auto pattern = std::make_shared<Pattern>(Pattern{std::move(blank), texts});
    found = patterns_.emplace(pattern.get(), pattern).first;
  }
  Pattern& pattern = *found->second;
  ++pattern.jobs;
  std::string difference;
  for (size_t i = 0; i < texts.size(); ++i) put_difference(difference, texts[i], pattern.texts[i]);
  differences_.insert_or_assign(job.id, keep(job.id, difference));
  job.spec = found->second;
}

Job SpecPool::whole(const Job& job) const {
  Job copy = job;
  const auto difference = differences_.find(job.id);
  if (difference == differences_.end()) return copy;
  const auto& pattern = static_cast<const Pattern&>(*job.spec);
  const auto spec = std::make_shared<JobSpec>(*job.spec);
  const char* in = bytes_after(difference->second.get()).data();
  const auto fields = plain_texts(*spec);
  for (size_t i = 0; i < kPlainTexts; ++i) *fields[i] = take_difference(in, pattern.texts[i]);
  spec->arguments = unflatten(take_difference(in, pattern.texts[kPlainTexts]));
  spec->notes = unflatten(take_difference(in, pattern.texts[kPlainTexts + 1]));
  copy.spec = spec;
  return copy;
}

std::string SpecPool::name_of(const Job& job) const {
  const auto difference = differences_.find(job.id);
  if (difference == differences_.end()) return job.spec->name;
  const char* in = bytes_after(difference->second.get()).data();
  return take_difference(in, static_cast<const Pattern&>(*job.spec).texts.front());
}

void SpecPool::unpack(Job& job) {
  const auto difference = differences_.find(job.id);
  if (difference == differences_.end()) return;
  const auto pattern = patterns_.find(job.spec.get());
  job.spec = whole(job).spec;
  const uint32_t* holders = difference->second.get();
  if (*holders == 1) difference_bytes_ -= cost_of(bytes_after(holders));
  differences_.erase(difference);
  if (--pattern->second->jobs == 0) patterns_.erase(pattern);
}

size_t SpecPool::memory_bytes() const {
  constexpr size_t kForEachJob = 18;  // its entry
  size_t bytes = difference_bytes_ + differences_.size() * kForEachJob;
  for (const auto& [spec, pattern] : patterns_) {
    bytes += sizeof(Pattern);
    for (const std::string& text : pattern->texts) bytes += text.size();
  }
  return bytes;
}

}  // namespace bulkhead::control::inline controller
