// The answer to a request that is not carried out.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tl/expected.hpp>

#include "base/enum_words.h"

namespace bulkhead::inline model {

// What the asker can do about it.
enum class RefusalKind : uint8_t {
  kInvalid,
  kUnavailable,  // nothing was done, and it is worth asking again
  kInterrupted,  // the connection broke, and the request may have been carried out
  kUnknownJob,
  kAlreadyEnded,
  kDenied,
  kBusy,
  kBadToken,
};

// The refusals for which Slurm has words. Tools match those whole.
enum class RefusalCode : uint8_t {
  kInOtherWords,
  kUnspecifiedError,
  kInvalidPartition,
  kNoDefaultPartition,
  kAccessDenied,
  kGroupNotPermitted,
  kNodesNotInPartition,
  kTooManyCpus,
  kInvalidNodeCount,
  kNoJobSize,
  kNoScript,
  kNoSuchNodes,
  kPartitionUnavailable,
  kInvalidJobId,
  kInvalidNodeName,
  kJobIsOver,
  kInvalidTaskCount,
  kInvalidFeature,
  kOperationUnsupported,
  kDependencyProblem,
  kTooMuchMemory,
  kInvalidAccount,
  kInvalidLicenses,
  kPolicyViolated,
  kInvalidTimeLimit,
  kReservationDenied,
  kInvalidReservation,
  kInvalidQos,
  kInvalidGres,
  kNoTimeLimitGiven,
  kJobIsPending,
  kOperationDisabled,
  kNodesBusy,
  kInvalidTime,
  kNoContact,
  kNotForComponent,
  kInvalidLeastTime,
  kPartitionDown,
  kJobIsHeld,
  kDuplicateStep,
  kInvalidBatchFeatures,
};
using enum RefusalCode;

struct RefusalWords {
  RefusalCode value;
  std::string_view word;
  int64_t number = -1;         // Slurm's, which job_submit.lua returns and REST clients compare
  const char* name = nullptr;  // of that number, in job_submit.lua
};

std::span<const RefusalWords> words_of(RefusalCode);
int64_t error_number_of(RefusalCode code);

// It travels as its text, in which the codec finds the code again.
struct RefusalMessage {
  RefusalMessage(RefusalCode known = kInOtherWords) : code(known), text(word_for(known)) {}
  RefusalMessage(std::string words) : text(std::move(words)) {}
  RefusalMessage(const char* words) : text(words) {}

  RefusalCode code = kInOtherWords;
  std::string text;
};

struct Refusal {
  RefusalKind kind = RefusalKind::kInvalid;
  RefusalMessage message;
  std::string detail;  // what Slurm's words leave out, if anything
  uint32_t line = 0;   // of a file of commands that was refused; 0: none

  // "accounts.cfg:12: …"
  std::string in_file(const std::string& path) const {
    return path + (line != 0 ? ':' + std::to_string(line) : "") + ": " + message.text;
  }
  const std::string& detail_or_message() const { return detail.empty() ? message.text : detail; }
};

inline Refusal access_denied(std::string detail = "") {
  return {RefusalKind::kDenied, kAccessDenied, std::move(detail)};
}

template <class T = void>
using Decision = tl::expected<T, Refusal>;

inline tl::unexpected<Refusal> refuse(RefusalMessage message, std::string detail = "",
                                      RefusalKind kind = RefusalKind::kInvalid) {
  return tl::unexpected(Refusal{kind, std::move(message), std::move(detail)});
}

inline tl::unexpected<Refusal> denied(std::string detail = "") {
  return tl::unexpected(access_denied(std::move(detail)));
}

}  // namespace bulkhead::inline model
