// Options of the form -name=value.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace ck_tile {

class ArgParser {
 public:
  ArgParser& insert(const std::string& name, const std::string& default_value,
                    const std::string& help) {
    if (index_of(name) < options_.size())
      throw std::invalid_argument("-" + name + " is declared twice");
    options_.push_back({name, default_value, default_value, help});
    return *this;
  }

  /// False for -?, which prints the options, and for a bad word, which it names on standard error.
  bool parse(int argc, const char* const* argv, int first = 1) {
    for (int i = first; i < argc; ++i) {
      const std::string word = argv[i];
      if (word == "-?") {
        print();
        return false;
      }
      const std::size_t equals = word.find('=');
      const bool is_well_formed = word[0] == '-' && equals != std::string::npos;
      const std::size_t index =
          is_well_formed ? index_of(word.substr(1, equals - 1)) : options_.size();
      if (index == options_.size()) {
        std::fprintf(stderr, "%s: %s; see -?\n", word.c_str(),
                     is_well_formed ? "no such option" : "expected -name=value");
        return false;
      }
      options_[index].value = word.substr(equals + 1);
    }
    return true;
  }

  void print() const {
    std::printf("args:\n");
    for (const Option& option : options_) {
      std::printf("%12s    %s (default: %s)\n", ("-" + option.name).c_str(), option.help.c_str(),
                  option.default_value.c_str());
    }
  }

  // Each throws `std::invalid_argument` for an undeclared name, or a value of another kind.
  std::string get_str(const std::string& name) const {
    if (index_of(name) == options_.size())
      throw std::invalid_argument("-" + name + " is not declared");
    return options_[index_of(name)].value;
  }
  int get_int(const std::string& name) const { return number<int>(name); }
  std::uint32_t get_uint32(const std::string& name) const { return number<std::uint32_t>(name); }
  std::uint64_t get_uint64(const std::string& name) const { return number<std::uint64_t>(name); }
  float get_float(const std::string& name) const { return number<float>(name); }
  double get_double(const std::string& name) const { return number<double>(name); }
  /// From t, true, f, false or an integer.
  bool get_bool(const std::string& name) const {
    const std::string text = get_str(name);
    return text == "t" || text == "true" || (text != "f" && text != "false" && get_int(name) != 0);
  }

 private:
  struct Option {
    std::string name;
    std::string value;
    std::string default_value;
    std::string help;
  };

  std::size_t index_of(const std::string& name) const {
    const auto is_named = [&](const Option& option) { return option.name == name; };
    return std::find_if(options_.begin(), options_.end(), is_named) - options_.begin();
  }

  template <class T>
  T number(const std::string& name) const {
    std::istringstream text(get_str(name));
    text.imbue(std::locale::classic());
    T value{};
    if ((std::is_unsigned_v<T> && text.peek() == '-') || !(text >> std::noskipws >> value) ||
        !text.eof()) {
      throw std::invalid_argument("-" + name + "=" + text.str() + ": expected a number in range");
    }
    return value;
  }

  std::vector<Option> options_;
};

}  // namespace ck_tile
