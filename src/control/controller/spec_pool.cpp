#include "control/controller/spec_pool.h"

#include <cstring>

#include "control/sched/shape.h"
#include "model/lists.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr size_t kWordsOfHead = 2;

std::string_view bytes_after(const uint32_t* holders) {
  return {reinterpret_cast<const char*>(holders + kWordsOfHead), holders[1]};
}

size_t cost_of(std::string_view bytes) {
  constexpr size_t kForEachBlock = 24;  // its head, and what the allocator adds
  return bytes.size() + kForEachBlock;
}

}  // namespace

size_t SpecPool::Hash::operator()(const JobSpec* spec) const {
  const std::hash<std::string> of_text;
  size_t hash = hash_of_shape(*spec) + spec->warning.seconds_before + of_text(spec->wckey) +
                of_text(spec->admin_comment) + of_text(spec->mail.user);
  for (const KeptOption& option : spec->launch.kept) hash += of_text(option.value);
  for (const SoftLimit& limit : spec->process.limits) hash = hash * 31 + limit.value;
  return hash;
}

void SpecPool::Release::operator()(uint32_t* holders) const {
  if (--*holders == 0) delete[] holders;
}

SpecPool::Block SpecPool::keep(JobId job, const std::string& bytes) {
  if (const auto next = jobs_.lower_bound(job); next != jobs_.begin()) {
    uint32_t* holders = std::prev(next)->second.own_part.get();
    if (bytes_after(holders) == bytes) return Block(&++*holders);
  }
  const size_t words = (bytes.size() + sizeof(uint32_t) - 1) / sizeof(uint32_t);
  Block block(new uint32_t[kWordsOfHead + words]{1, static_cast<uint32_t>(bytes.size())});
  std::memcpy(block.get() + kWordsOfHead, bytes.data(), bytes.size());
  block_bytes_ += cost_of(bytes);
  return block;
}

const std::shared_ptr<SpecPool::Pattern>& SpecPool::pattern_for(JobSpec common,
                                                                const OwnPart& own) {
  if (const auto* known = find_in(patterns_, &common)) return *known;
  // A listing may outlast the controller, so a number alone would not do.
  uint64_t id = Hash()(&common) + ++patterns_made_ * 0x9E3779B97F4A7C15;
  for (const std::string& text : own.texts) id = id * 31 + std::hash<std::string>()(text);
  const auto pattern = std::make_shared<Pattern>(Pattern{{id, std::move(common), own.texts}});
  return patterns_[&pattern->common] = pattern;
}

void SpecPool::pack(Job& job) {
  JobSpec common = *job.spec;
  const OwnPart own = take_own_part(common);
  const std::shared_ptr<Pattern>& pattern = pattern_for(std::move(common), own);
  ++pattern->jobs;
  jobs_.insert_or_assign(job.id, Kept{pattern.get(), keep(job.id, pack_own_part(own, *pattern))});
  job.spec = std::shared_ptr<const JobSpec>(pattern, &pattern->common);
}

void SpecPool::unpack(Job& job) {
  const auto kept = jobs_.find(job.id);
  if (kept == jobs_.end()) return;
  Pattern& pattern = *kept->second.pattern;
  job.spec = whole(job).spec;
  const uint32_t* holders = kept->second.own_part.get();
  if (*holders == 1) block_bytes_ -= cost_of(bytes_after(holders));
  jobs_.erase(kept);
  last_read_ = 0;
  if (--pattern.jobs == 0) patterns_.erase(patterns_.find(&pattern.common));
}

std::optional<SpecPool::Packed> SpecPool::packed(JobId job) const {
  const Kept* kept = find_in(jobs_, job);
  if (kept == nullptr) return std::nullopt;
  return Packed{*kept->pattern, bytes_after(kept->own_part.get())};
}

Job SpecPool::whole(const Job& job) const {
  Job copy = job;
  if (const auto found = packed(job.id)) {
    SpecReader reader;
    reader.read(found->pattern, found->own_part, SpecReader::Depth::kWhole);
    copy.spec = reader.spec();
  }
  return copy;
}

const JobSpec& SpecPool::read(const Job& job, SpecReader::Depth depth) const {
  const auto found = packed(job.id);
  if (!found) return *job.spec;
  reader_.read(found->pattern, found->own_part, depth);
  last_read_ = job.id;
  return *reader_.spec();
}

const JobSpec& SpecPool::request_of(const Job& job) const {
  return job.id == last_read_ ? *reader_.spec() : read(job, SpecReader::Depth::kRequest);
}

std::string SpecPool::name_of(const Job& job) const {
  return read(job, SpecReader::Depth::kName).name;
}

size_t SpecPool::memory_bytes() const {
  constexpr size_t kForEachJob = 26;  // its entry
  size_t bytes = block_bytes_ + jobs_.size() * kForEachJob;
  for (const auto& [spec, pattern] : patterns_) {
    bytes += sizeof(Pattern);
    for (const std::string& text : pattern->texts) bytes += sizeof(std::string) + text.size();
  }
  return bytes;
}

}  // namespace bulkhead::control::inline controller
