#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace bulkhead::inline base {

inline constexpr size_t kLargestTextFile = size_t{64} << 20;

Result<std::string> read_file(const std::string& path, size_t limit = kLargestTextFile);
// For files of the kernel, which exist already and take one write.
Result<> write_kernel_file(const std::string& path, std::string_view text);
// Readers see the old content or the new, never a part.
Result<> replace_file(const std::string& path, std::string_view text, unsigned mode = 0644);

bool exists(const std::string& path);
// False if either is missing.
bool is_same_file(const std::string& a, const std::string& b);
// The names in a directory, without "." and "..". Empty if it cannot be read.
std::vector<std::string> list_directory(const std::string& path);
std::vector<std::string> list_directory(int directory);
// The paths that a shell's pattern names, sorted.
std::vector<std::string> files_matching(const std::string& pattern);
// Makes the missing parents too. The umask applies.
Result<> make_directories(const std::string& path, unsigned mode);
// Follows no link, detaches mounts instead of entering them, and copes with any depth.
Result<> remove_tree(const std::string& path);

std::string parent_of(std::string_view path);
std::string_view base_name(std::string_view path);
// `path` itself if it is absolute, else below `directory`.
std::string resolve_path(std::string_view directory, std::string_view path);
// Absolute, and with every link followed.
Result<std::string> real_path(const std::string& path);
Result<std::string> current_directory();
// Where the running program and its siblings are.
std::string program_directory();

}  // namespace bulkhead::inline base
