// Where a store is.
#pragma once

#include <string>
#include <utility>

#include "base/result.h"
#include "model/membership.h"

namespace bulkhead::control::inline store {

enum class StoreKind : uint8_t {
  kLocalFile,
  kSharedFile,  // several hosts see it, so one process at a time has it open
  kPostgres,
};

class StoreAddress {
 public:
  StoreAddress() = default;
  StoreAddress(std::string text, StoreKind kind = StoreKind::kLocalFile)
      : text_(std::move(text)), kind_(kind) {}

  StoreKind kind() const { return kind_; }
  bool is_file() const { return kind_ != StoreKind::kPostgres; }
  // A path, or a connection string. The latter may hold a password: show name() instead.
  const std::string& text() const { return text_; }
  std::string name() const;
  bool operator==(const StoreAddress&) const = default;

 private:
  std::string text_;
  StoreKind kind_ = StoreKind::kLocalFile;
};

// In a folder of our own, beside Slurm's files.
StoreAddress shared_store(const Membership& membership);
// Makes that folder, which alone is private.
Result<> make_shared_folder(const StoreAddress& store);
StoreAddress configured_store(const std::string& local_file, const Membership& membership);

}  // namespace bulkhead::control::inline store
