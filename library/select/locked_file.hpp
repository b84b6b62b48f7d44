// Changing a file that other processes read and change too.
#pragma once

#include <functional>
#include <string>

namespace ck {

// Both throw `std::runtime_error` with a cause that does not name the file.

/// Empty if the file does not exist.
std::string read_file(const std::string& path);

/// Replaces the file's text, which is empty if it is new, by what `change` makes of it. Writers
/// take turns, and a reader sees the old text or the new. The file keeps its mode, and a symbolic
/// link to it stays one.
void change_file(const std::string& path,
                 const std::function<std::string(const std::string&)>& change);

}  // namespace ck
