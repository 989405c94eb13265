#include "control/server/token_key.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "control/server/jwt.h"
#include "io/log.h"

namespace bulkhead::control::inline server {
namespace {

constexpr size_t kShortestTokenKey = 32;
constexpr size_t kLongestTokenKey = 16384;
constexpr size_t kOwnKeyLetters = 64;  // of five bits each

// Every byte counts, a final newline too, as it does for Slurm. A site's tools may share its group.
Result<std::string> read_token_key(const std::string& path) {
  BH_LET(const Fd file, open_file(path, O_RDONLY | O_NONBLOCK));
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode))
    return fail("the key for tokens, {}, is not a file", path);
  if ((status.st_mode & S_IRWXO) != 0)
    return fail("everyone has access to the key for tokens; run 'chmod 600 {}'", path);
  std::string key = read_all(file.get(), kLongestTokenKey).value_or("");
  if (key.size() < kShortestTokenKey) {
    return fail("the key for tokens, {}, must hold {} to {} bytes", path, kShortestTokenKey,
                kLongestTokenKey);
  }
  return key;
}

Result<std::string> own_key_in_file(const std::string& path) {
  struct stat status {};
  // A crash soon after it was made can leave it empty.
  if (stat(path.c_str(), &status) == 0 ? status.st_size == 0 : errno == ENOENT)
    BH_TRY(replace_file(path, random_text(kOwnKeyLetters), 0600));
  return read_token_key(path);
}

// The table is no part of the store's format, so that no backup or copy holds the key.
Result<std::string> own_key_in_postgres(const StoreAddress& store, const Patience& patience) {
  BH_LET(Database database, Database::open(store, true, patience));
  BH_TRY(database.run_script(
      "CREATE TABLE IF NOT EXISTS token_key (one bigint PRIMARY KEY, bytes bytea NOT NULL)"));
  const std::string fresh = random_text(kOwnKeyLetters);
  BH_TRY(database.run("INSERT INTO token_key VALUES (1, ?) ON CONFLICT DO NOTHING", {fresh}));
  std::string key;
  BH_TRY(database.run("SELECT bytes FROM token_key WHERE one = 1", {}, [&](const Row& row) {
    key = row.bytes(0);
    return false;
  }));
  if (key.size() < kShortestTokenKey) return fail("the key in the table token_key is too short");
  return key;
}

}  // namespace

Result<std::string> TokenKey::bytes() {
  const std::lock_guard lock(mutex_);
  if (!bytes_.empty()) return bytes_;
  Result<std::string> fetched = fetch();
  if (fetched) {
    bytes_ = *fetched;
  } else if (std::exchange(last_fault_, fetched.error().message) != fetched.error().message) {
    log(Severity::kError, "refusing all tokens: {}", last_fault_);
  }
  return fetched;
}

Result<std::string> TokenKey::fetch() const {
  BH_TRY(load_jwt_library());
  if (!site_file_.empty()) return read_token_key(site_file_);
  if (!store_.is_file()) return own_key_in_postgres(store_, patience_);
  return own_key_in_file(parent_of(store_.text()) + "/jwt_hs256.key");
}

}  // namespace bulkhead::control::inline server
