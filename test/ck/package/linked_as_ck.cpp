#include "ck/instance.hpp"

int main() {
  return ck::all_instances().empty() || hipGetErrorString(hipSuccess) == nullptr ? 1 : 0;
}
