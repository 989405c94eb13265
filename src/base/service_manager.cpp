#include "base/service_manager.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "base/environment.h"
#include "base/fd.h"
#include "base/format.h"

namespace bulkhead::inline base {
namespace {

// Plain data, so that programs which are no daemons have nothing to construct at their start.
sockaddr_un manager_address;
socklen_t manager_address_size = 0;
bool has_journal = false;

std::string take_variable(const char* name) {
  std::string value = get_variable(name).value_or("");
  unsetenv(name);
  return value;
}

}  // namespace

void meet_service_manager() {
  struct stat errors {};
  const std::string journal = take_variable("JOURNAL_STREAM");
  has_journal = fstat(STDERR_FILENO, &errors) == 0 &&
                journal == format("{}:{}", errors.st_dev, errors.st_ino);

  std::string name = take_variable("NOTIFY_SOCKET");
  if (name.empty() || name.size() > sizeof manager_address.sun_path) return;
  if (name.front() == '@') name.front() = '\0';  // the abstract namespace
  manager_address.sun_family = AF_UNIX;
  name.copy(manager_address.sun_path, name.size());
  manager_address_size = offsetof(sockaddr_un, sun_path) + name.size();
}

void tell_service_manager_ready() {
  constexpr std::string_view kReady = "READY=1";
  const socklen_t size = std::exchange(manager_address_size, 0);
  if (size == 0) return;
  const Fd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(sender.get(), kReady.data(), kReady.size(), MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&manager_address), size);
}

bool logs_to_journal() { return has_journal; }

}  // namespace bulkhead::inline base
