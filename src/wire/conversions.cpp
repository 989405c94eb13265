#include "wire/conversions.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

namespace bulkhead::inline wire {
namespace {

// Two bytes can stand for a struct of a thousand. Real messages grow far less than this.
constexpr size_t kLargestGrowth = 32;
constexpr size_t kFreeAllowance = size_t{16} << 20;
// Only the controller's replies are longer than a request may be, and they grow little.
constexpr size_t kLargestAllowance = size_t{96} << 20;
constexpr size_t kGrowthOfLongMessages = 8;

constexpr uint32_t kLengthDelimited = 2;
constexpr uint32_t kPaddingField = (1U << 29) - 1;  // the highest; no message has it

size_t allowance_for(size_t length) {
  return std::max(std::min(kFreeAllowance + kLargestGrowth * length, kLargestAllowance),
                  kGrowthOfLongMessages * length);
}

}  // namespace

void Encoder::varint(uint64_t value) { protozero::add_varint_to_buffer(&bytes_, value); }

void Encoder::always(uint32_t field, uint64_t value) {
  protozero::pbf_writer(bytes_).add_uint64(field, value);
}

void Encoder::always(uint32_t field, double value) {
  protozero::pbf_writer(bytes_).add_double(field, value);
}

void Encoder::always(uint32_t field, std::string_view value) {
  protozero::pbf_writer(bytes_).add_bytes(field, value.data(), value.size());
}

// protozero's own nested writer drops an empty message, and a oneof needs it.
size_t Encoder::open(uint32_t field) {
  varint(key(field, kLengthDelimited));
  bytes_.push_back(0);
  return bytes_.size();
}

void Encoder::close(size_t opened) {
  const size_t length = bytes_.size() - opened;
  if (length >= 0x80) bytes_.insert(opened, protozero::length_of_varint(length) - 1, 0);
  protozero::add_varint_to_buffer(&bytes_[opened - 1], length);
}

std::string Encoder::finish() {
  if (memory_ > allowance_for(bytes_.size())) {
    const size_t length = memory_ > kLargestAllowance ? memory_ / kGrowthOfLongMessages
                                                      : (memory_ - kFreeAllowance) / kLargestGrowth;
    always(kPaddingField, std::string(length - bytes_.size(), '\0'));
  }
  return std::move(bytes_);
}

void refuse_bytes() { throw protozero::exception(); }

uint32_t Decoder::next() { return reader_.next() ? reader_.tag_and_type() : 0; }
void Decoder::skip() { reader_.skip(); }
uint64_t Decoder::varint() { return reader_.get_uint64(); }
double Decoder::real() { return reader_.get_double(); }
Decoder Decoder::inner() { return {reader_.get_view(), allowance_}; }

std::string_view Decoder::text() {
  const protozero::data_view view = reader_.get_view();
  return {view.data(), view.size()};
}

void Decoder::charge(size_t bytes) {
  if (bytes > *allowance_) refuse_bytes();
  *allowance_ -= bytes;
}

void put(Encoder& out, const std::shared_ptr<const JobSpec>& plain) {
  if (plain) put(out, out.counted(*plain));
}

void take(Decoder in, std::shared_ptr<const JobSpec>& plain) {
  const auto take_new = [&] {
    auto spec = std::make_shared<JobSpec>();
    take(in, in.counted(*spec));
    return spec;
  };
  if (Decoder(in).next() != 0) return void(plain = take_new());
  // Each packed job of a listing has one.
  thread_local const std::shared_ptr<const JobSpec> blank = take_new();
  plain = blank;
}

bool decode_erased(std::string_view bytes, void* value, void (*take_value)(Decoder, void*)) {
  size_t allowance = allowance_for(bytes.size());
  try {
    take_value(Decoder({bytes.data(), bytes.size()}, &allowance), value);
    return true;
  } catch (const protozero::exception&) {
    return false;
  }
}

}  // namespace bulkhead::inline wire
