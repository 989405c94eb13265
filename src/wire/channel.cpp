#include "wire/channel.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstring>
#include <iterator>

namespace bulkhead::inline wire {
namespace {

constexpr size_t kHeaderSize = 4;
constexpr int kLengthBits = 28;
constexpr size_t kMostDescriptors = 15;
constexpr size_t kKeptBufferSize = size_t{64} << 10;
// One turn of reading is bounded, so that a fast writer cannot keep an event loop to itself.
constexpr int kReadsPerTurn = 64;

struct Header {
  size_t length;
  size_t descriptors;
};

struct alignas(cmsghdr) ControlBuffer {
  char bytes[CMSG_SPACE(sizeof(int) * kMostDescriptors)];
};

void append_frame(std::string& bytes, std::string_view payload, size_t descriptors) {
  const uint32_t word = htonl(payload.size() | descriptors << kLengthBits);
  bytes.append(reinterpret_cast<const char*>(&word), kHeaderSize).append(payload);
}

std::optional<Header> peek_header(std::string_view bytes) {
  if (bytes.size() < kHeaderSize) return std::nullopt;
  uint32_t word = 0;
  std::memcpy(&word, bytes.data(), kHeaderSize);
  word = ntohl(word);
  return Header{word & ((1U << kLengthBits) - 1), word >> kLengthBits};
}

ssize_t send_with(int socket, std::string_view bytes, const std::vector<Fd>& descriptors) {
  iovec data{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  ControlBuffer control{};
  if (!descriptors.empty()) {
    message.msg_control = control.bytes;
    message.msg_controllen = CMSG_SPACE(sizeof(int) * descriptors.size());
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof(int) * descriptors.size());
    auto* slot = reinterpret_cast<int*>(CMSG_DATA(header));
    for (const Fd& fd : descriptors) *slot++ = fd.get();
  }
  return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void release_if_large(std::string& buffer) {
  if (buffer.empty() && buffer.capacity() > kKeptBufferSize) buffer.shrink_to_fit();
}

}  // namespace

std::string framed(std::string_view payload) {
  std::string bytes;
  append_frame(bytes, payload, 0);
  return bytes;
}

std::vector<std::string_view> unframe(std::string_view bytes) {
  std::vector<std::string_view> payloads;
  while (const auto header = peek_header(bytes)) {
    if (bytes.size() - kHeaderSize < header->length) break;
    payloads.push_back(bytes.substr(kHeaderSize, header->length));
    bytes.remove_prefix(kHeaderSize + header->length);
  }
  return payloads;
}

Channel::Channel(Fd socket, size_t largest_frame)
    : socket_(std::move(socket)), largest_frame_(largest_frame) {}

void Channel::queue(std::string_view payload, std::vector<Fd> descriptors) {
  const size_t count = descriptors.size();
  if (count > 0) attachments_.push_back({outgoing_.size(), std::move(descriptors)});
  append_frame(outgoing_, payload, count);
}

bool Channel::flush() {
  const std::vector<Fd> none;
  while (sent_ < outgoing_.size()) {
    const bool attach = !attachments_.empty() && attachments_.front().offset == sent_;
    const size_t next = attach ? 1 : 0;
    const size_t end = next < attachments_.size() ? attachments_[next].offset : outgoing_.size();
    const ssize_t count = send_with(fd(), std::string_view(outgoing_).substr(sent_, end - sent_),
                                    attach ? attachments_.front().descriptors : none);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0 && errno != EAGAIN) return false;
    if (count < 0) break;
    if (attach) attachments_.erase(attachments_.begin());
    sent_ += count;
  }
  if (sent_ >= unsent_bytes()) {
    outgoing_.erase(0, sent_);
    for (Attachment& attachment : attachments_) attachment.offset -= sent_;
    sent_ = 0;
    release_if_large(outgoing_);
  }
  return true;
}

bool Channel::flush_until(Instant deadline) {
  while (flush()) {
    if (unsent_bytes() == 0) return true;
    pollfd room{fd(), POLLOUT, 0};
    if (poll(&room, 1, milliseconds_until(deadline)) == 0) break;
  }
  return false;
}

bool Channel::read_some(bool& more) {
  char block[16384];
  iovec data{block, sizeof block};
  ControlBuffer control;
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes,
                 .msg_controllen = sizeof control.bytes};
  const ssize_t count = recvmsg(fd(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  more = count == sizeof block;
  if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr;
       part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    const auto* received = reinterpret_cast<const int*>(CMSG_DATA(part));
    for (size_t i = 0; i < (part->cmsg_len - CMSG_LEN(0)) / sizeof(int); ++i) {
      unclaimed_.emplace_back(received[i]);
    }
  }
  incoming_.append(block, count);
  return split_frames() && unclaimed_.size() <= kMostDescriptors;
}

bool Channel::split_frames() {
  std::string_view rest = incoming_;
  bool sound = true;
  while (const auto header = peek_header(rest)) {
    sound = header->length <= largest_frame_ && header->descriptors <= unclaimed_.size();
    if (!sound || rest.size() - kHeaderSize < header->length) break;
    const auto claimed = unclaimed_.begin() + static_cast<ptrdiff_t>(header->descriptors);
    frames_.push_back({std::string(rest.substr(kHeaderSize, header->length)),
                       {std::move_iterator(unclaimed_.begin()), std::move_iterator(claimed)}});
    unclaimed_.erase(unclaimed_.begin(), claimed);
    rest.remove_prefix(kHeaderSize + header->length);
  }
  incoming_.erase(0, incoming_.size() - rest.size());
  release_if_large(incoming_);
  return sound;
}

bool Channel::fill() {
  bool more = true;
  for (int turn = 0; more && turn < kReadsPerTurn; ++turn) {
    if (!read_some(more)) return false;
  }
  return true;
}

std::optional<Frame> Channel::take() {
  if (frames_.empty()) return std::nullopt;
  Frame frame = std::move(frames_.front());
  frames_.pop_front();
  return frame;
}

std::optional<Frame> Channel::receive(Instant deadline, int interrupt) {
  while (frames_.empty()) {
    // A peer that refuses may say why and leave before it has read everything.
    const bool writing = flush() && unsent_bytes() > 0;
    pollfd watched[] = {{fd(), static_cast<short>(POLLIN | (writing ? POLLOUT : 0)), 0},
                        {interrupt, POLLIN, 0}};
    if (poll(watched, 2, milliseconds_until(deadline)) == 0) break;
    if (!fill() || watched[1].revents != 0) break;
  }
  return take();
}

}  // namespace bulkhead::inline wire
