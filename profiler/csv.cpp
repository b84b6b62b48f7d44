#include "profiler/csv.hpp"

#include <iconv.h>

#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace ck::profiler {
namespace {

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string trim(const std::string& cell) {
  const std::string text = replace_all(replace_all(cell, "\u00a0", " "), "\u202f", " ");
  const std::size_t first = text.find_first_not_of(" \t\n");
  if (first == std::string::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\n") + 1 - first);
}

std::string from_utf16(std::string bytes, const std::string& path) {
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  const bool failed = iconv(converter, &in, &in_left, &out, &out_left) != 0;
  iconv_close(converter);
  if (failed) throw std::invalid_argument(path + ": it starts as UTF-16, but is not");
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

std::string read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  // A text file has no zero character, so this also ends an endless device.
  for (char c = 0; !text.ends_with(std::string_view("\0\0\0", 3)) && file.get(c);) text += c;
  if (!file.is_open() || file.bad()) {
    throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) text = from_utf16(text, path);
  if (text.find('\0') != std::string::npos) {
    throw std::invalid_argument(path + ": it is not text; save it as CSV in UTF-8");
  }
  return replace_all(replace_all(replace_all(text, "\ufeff", "") + '\n', "\r\n", "\n"), "\r", "\n");
}

std::vector<CsvRow> split_csv(std::string_view text, char separator) {
  std::vector<CsvRow> rows;
  CsvRow row{1, {}};
  std::string cell;
  int line = 1;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\n') ++line;
    if (row.is_open && text.substr(i, 2) == "\"\"") {
      cell += text[i++];
    } else if (c == '"' && (row.is_open || trim(cell).empty())) {
      row.is_open = !row.is_open;
    } else if (row.is_open || (c != separator && c != '\n')) {
      cell += c;
    } else {
      row.cells.push_back(trim(std::exchange(cell, {})));
      if (c == '\n') rows.push_back(std::exchange(row, {line, {}}));
    }
  }
  if (row.is_open) rows.push_back({row.line, {""}, true});
  return rows;
}

std::string csv_cell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  return '"' + replace_all(text, "\"", "\"\"") + '"';
}

}  // namespace ck::profiler
