// Built with AddressSanitizer. Reads one byte past "global" memory or "lds", or with "none"
// neither.
#include <array>
#include <string_view>

#include "launch.hpp"

int main(int argc, char** argv) {
  using Bytes = std::array<char, 100>;
  const std::string_view overrun = argc > 1 ? argv[1] : "none";
  char* global = nullptr;
  if (hipMalloc(&global, sizeof(Bytes)) != hipSuccess) return 1;

  // A kernel that is abandoned halfway must leave nothing that the sanitizer trips over.
  if (launch(1, 64, [](char&) { ck::emu::fail("on purpose"); }) == hipSuccess) return 1;

  const hipError_t error = launch<Bytes>(3, sizeof(Bytes), [&](Bytes& lds) {
    lds[thread_id()] = global[thread_id() + (overrun == "global" ? 1 : 0)];
    __builtin_amdgcn_s_barrier();
    global[thread_id()] = *(lds.data() + thread_id() + (overrun == "lds" ? 1 : 0));
  });
  return error == hipSuccess && hipFree(global) == hipSuccess ? 0 : 1;
}
