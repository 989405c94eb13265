#include "node/keeper/job_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/files.h"
#include "base/text.h"
#include "model/job_environment.h"
#include "node/contain/directory_use.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr int kOpenDirectory = O_RDONLY | O_DIRECTORY | O_NOFOLLOW;
// Its lines add to what users bind by option or by APPTAINER_BIND.
constexpr const char* kContainerMounts = "APPTAINER_MOUNT";

// Under PrivateTmp, the name on all nodes is /tmp.
bool has_common_name(const JobSetting& setting) {
  return setting.shares().size() > 1 && !setting.policy().private_tmp;
}

// FNV-1a, which is the same in every build.
uint32_t digest_of(std::string_view text) {
  uint32_t digest = 2'166'136'261U;
  for (const unsigned char byte : text) digest = (digest ^ byte) * 16'777'619U;
  return digest;
}

Result<> give_to_owner(int fd, const JobSpec& spec, const std::string& path) {
  if (geteuid() != 0 || spec.uid == 0 || fchown(fd, spec.uid, spec.gid) == 0) return {};
  return fail_errno("cannot give {} to {}", path, spec.user);
}

Result<> make_for_owner(const std::string& path, const JobSpec& spec) {
  if (mkdir(path.c_str(), 0700) != 0) return fail_errno("cannot make the job's TMPDIR {}", path);
  BH_LET(const Fd directory, open_file(path, kOpenDirectory));
  return give_to_owner(directory.get(), spec, path);
}

// Another node's keeper may have yet to give it to the owner.
Result<Fd> open_if_ours(const std::string& path, const JobSpec& spec) {
  BH_LET(Fd directory, open_file(path, kOpenDirectory));
  struct stat status {};
  if (fstat(directory.get(), &status) == 0 && status.st_uid == spec.uid) return directory;
  if (status.st_uid != geteuid() || (status.st_mode & 07777) != 0700)
    return fail("the job's TMPDIR {} is another user's", path);
  BH_TRY(give_to_owner(directory.get(), spec, path));
  return directory;
}

// The name is no secret, so what someone has put there is moved aside in one step.
Result<> displace(const std::string& path, const JobSpec& spec) {
  const std::string aside = format("{}.{}", path, random_text(10));
  BH_TRY(make_for_owner(aside, spec));
  if (renameat2(AT_FDCWD, aside.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) == 0 ||
      rename(aside.c_str(), path.c_str()) == 0) {
    return {};
  }
  Failure failure = fail_errno("cannot make the job's TMPDIR {}", path);
  rmdir(aside.c_str());
  return failure;
}

std::string container_mount(std::string_view path) {
  return format("type=bind,source={0},destination={0}", path);
}

// "apptainer --contain" passes TMPDIR on, but hides /tmp. A mount of what has gone would be fatal.
void replace_container_mount(Environment& environment, std::string_view gone,
                             std::string_view wanted) {
  std::vector<std::string> mounts;
  for (const auto line : split(find_variable(environment, kContainerMounts).value_or(""), '\n')) {
    if (!line.empty() && line != container_mount(gone)) mounts.emplace_back(line);
  }
  // The variable would take the place of its older name.
  if (!wanted.empty() && !find_variable(environment, "SINGULARITY_MOUNT"))
    mounts.push_back(container_mount(wanted));
  if (mounts.empty()) return unset_variable(environment, kContainerMounts);
  set_variable(environment, kContainerMounts, join(mounts, "\n"));
}

bool move_to_new_name(const std::string& from, const std::string& to) {
  return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0;
}

bool is_as_made(const std::string& path, UserId owner) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || status.st_uid != owner ||
      (status.st_mode & 07777) != 0700)
    return false;
  if (S_ISREG(status.st_mode)) return status.st_nlink == 1;
  return S_ISDIR(status.st_mode) && status.st_size <= status.st_blksize &&
         list_directory(path).empty();
}

}  // namespace

std::string name_tmp_directory(const JobSetting& setting) {
  const Job& job = setting.job();
  const std::string stem = format("{}/job{}", setting.facts.tmp_base, job.id);
  if (!has_common_name(setting)) return format("{}.{}", stem, random_text(10));
  // Clusters may share a host too.
  const std::string identity = format("{} {} {} {} {}", setting.start.site.cluster, job.attempt,
                                      job.submit_time, job.spec->uid, job.spec->work_dir);
  return format("{}.{}", stem, digest_of(identity));
}

void describe_tmp_directory(const JobSetting& setting, Environment& environment) {
  const std::string earlier(find_variable(environment, kOwnTmpVariable).value_or(""));
  const std::string_view given = find_variable(environment, "TMPDIR").value_or("");
  if (!given.empty() && given != earlier) return replace_container_mount(environment, earlier, "");
  const std::string own = setting.tmp_as_seen();
  replace_container_mount(environment, earlier, setting.isolation.tmp ? "" : own);
  overlay_variables(environment, {"TMPDIR=" + own, format("{}={}", kOwnTmpVariable, own)});
}

bool SpareFile::keep(const std::string& path, UserId owner) {
  drop();
  const std::string spare = format("{}/bulkhead-spare.{}", parent_of(path), random_text(10));
  if (!is_as_made(path, owner) || !move_to_new_name(path, spare)) return false;
  path_ = spare;
  owner_ = owner;
  return true;
}

bool SpareFile::reuse_as(const std::string& path, UserId owner) {
  if (path_.empty() || owner != owner_ || !move_to_new_name(path_, path)) return false;
  path_.clear();
  return true;
}

void SpareFile::drop() {
  if (!path_.empty()) remove(std::exchange(path_, {}).c_str());
}

std::vector<std::string> JobFiles::paths() const {
  if (setting_.script_path.empty()) return {setting_.tmp_directory};
  return {setting_.tmp_directory, setting_.script_path};
}

Result<> JobFiles::write_script() {
  const std::string& path = setting_.script_path;
  if (path.empty()) return {};
  const bool is_reused = spares_.script.reuse_as(path, setting_.spec().uid);
  const std::string& text = setting_.start.launch.script;
  // Not O_TRUNC: ext4 writes a file out at once if it was emptied and filled again.
  BH_LET(const Fd script, open_file(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0700));
  // The tasks of an array have one script, and reading costs no entry in the disk's journal.
  if (!is_reused || read_all(script.get(), text.size()) != text) {
    lseek(script.get(), 0, SEEK_SET);
    BH_TRY(write_all(script.get(), text));
    if (is_reused && ftruncate(script.get(), static_cast<off_t>(text.size())) != 0)
      return fail_errno("cannot write {}", path);
  }
  return give_to_owner(script.get(), setting_.spec(), path);
}

Result<> JobFiles::make_tmp_directory() {
  if (has_common_name(setting_)) return join_tmp_directory();
  if (spares_.tmp_directory.reuse_as(setting_.tmp_directory, setting_.spec().uid)) return {};
  return make_for_owner(setting_.tmp_directory, setting_.spec());
}

Result<> JobFiles::join_tmp_directory() {
  const std::string& path = setting_.tmp_directory;
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
    return fail_errno("cannot make the job's TMPDIR {}", path);
  Result<Fd> directory = open_if_ours(path, setting_.spec());
  if (!directory) {
    BH_TRY(displace(path, setting_.spec()));
    directory = open_if_ours(path, setting_.spec());
  }
  BH_LET(shared_tmp_, std::move(directory));
  begin_use(shared_tmp_);
  return {};
}

bool JobFiles::leave_tmp_directory() {
  if (!has_common_name(setting_)) return true;
  if (!shared_tmp_) return false;
  // In this order, of two that leave at once, one at least finds itself the last.
  end_use(shared_tmp_);
  return !is_in_use(setting_.tmp_directory);
}

bool JobFiles::remove(bool may_keep) {
  const auto is_kept = [&](SpareFile& spare, const std::string& path) {
    return may_keep && spare.keep(path, setting_.spec().uid);
  };
  const std::string& script = setting_.script_path;
  if (!script.empty() && !is_kept(spares_.script, script)) unlink(script.c_str());
  const std::string& tmp = setting_.tmp_directory;
  return !leave_tmp_directory() || is_kept(spares_.tmp_directory, tmp) || rmdir(tmp.c_str()) == 0 ||
         errno == ENOENT;
}

}  // namespace bulkhead::node::inline keeper
