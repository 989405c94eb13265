// How a daemon proves that it belongs to the cluster: by the cluster key, or by MUNGE.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "model/membership.h"

namespace bulkhead::inline io {

class Trust {
 public:
  // MUNGE if the configuration asks for it or there is no key file. Blocks.
  static Result<Trust> load(const Membership& membership);

  bool uses_munge() const { return key_.empty(); }
  // What TLS's pre-shared key is made from. Under MUNGE it is empty, and TLS proves nothing.
  const std::string& key() const { return key_; }

  // Under MUNGE. `binding` stands for one end of one TLS session. Both block.
  Result<std::string> prove(const std::string& binding) const;
  Result<> verify(const std::string& credential, const std::string& binding) const;

 private:
  Result<> read_key(const std::string& path);
  Result<> try_munge() const;
  bool is_trusted(uint32_t uid) const { return uid == 0 || uid == slurm_user_; }

  std::string key_;
  std::string munge_socket_;
  std::optional<uint32_t> slurm_user_;
};

}  // namespace bulkhead::inline io
