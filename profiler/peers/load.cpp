#include <dlfcn.h>

#include <string_view>

#include "profiler/peers/peer.hpp"

namespace ck::profiler {

FindPeers load_peers() {
  if (std::string_view(CK_PEERS_MODULE).empty()) {
    throw PeerRefusal("this build has no peer; that takes a GPU build with cuBLAS or hipBLAS");
  }
  void* const module = dlopen(CK_PEERS_MODULE, RTLD_NOW);
  void* const symbol = module == nullptr ? nullptr : dlsym(module, "ck_find_peers");
  if (symbol == nullptr) throw PeerRefusal(dlerror());
  return [symbol](const PeerRequest& request) {
    std::vector<Contender> candidates;
    reinterpret_cast<decltype(&ck_find_peers)>(symbol)(request, candidates);
    return candidates;
  };
}

}  // namespace ck::profiler
