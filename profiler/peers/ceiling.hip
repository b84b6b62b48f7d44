#include <cmath>
#include <memory>

#include "ck_tile/host/device_memory.hpp"
#include "profiler/peers/ceiling.hpp"
#include "profiler/verify/elements.hpp"
#include "profiler/verify/verify.hpp"

namespace ck::profiler {
namespace {

using ck_tile::Chunk;
using std::int64_t;

constexpr int kChunksPerLine = 8;

struct Span {
  Chunk* data;
  int64_t chunks;
  int per_block;
};

/// Each block reads its share of one span, and writes its share of the other.
template <int Chunks>
struct Stream {
  struct Args {
    Span read;
    Span written;
  };
  using Shared = ck_tile::NoSharedMemory;
  static constexpr int kThreads = 256;

  template <class Body>
  CK_TILE_DEVICE static void for_own_chunks(const Span& span, Body body) {
    const int64_t first = int64_t{ck_tile::arch::block_id()} * span.per_block;
    const auto count = static_cast<int>(ck_tile::min<int64_t>(span.chunks - first, span.per_block));
    CK_TILE_UNROLL
    for (int i = 0; i < Chunks; ++i) {
      const int place = i * kThreads + ck_tile::arch::thread_id();
      if (place < count) body(i, span.data[first + place]);
    }
  }

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    Chunk loaded[Chunks] = {};
    for_own_chunks(args.read, [&](int i, const Chunk& chunk) { loaded[i] = chunk; });
    for_own_chunks(args.written, [&](int i, Chunk& chunk) { chunk = loaded[i]; });
    // A store that hardly ever happens keeps all loads alive.
    std::uint32_t digest = 0;
    for (const Chunk& chunk : loaded) digest ^= chunk[0] ^ chunk[1] ^ chunk[2] ^ chunk[3];
    if (digest == 0x9e3779b9) *args.written.data = {};
  }
};

/// Whole lines, and at least one.
int64_t chunks_of(double bytes) {
  return ck_tile::round_up(std::llround(std::ceil(std::max(bytes, 1.0) / sizeof(Chunk))),
                           kChunksPerLine);
}

}  // namespace

std::vector<Contender> streaming_ceiling(double read_bytes, double written_bytes,
                                         const PeerRequest& request) {
  const int64_t read = chunks_of(read_bytes);
  const int64_t written = chunks_of(written_bytes);
  const int64_t bytes = std::ssize(request.copies) * (read + written) * int64_t{sizeof(Chunk)};
  const auto memory = std::make_shared<ck_tile::DeviceMem>(bytes);
  fill(make_packed(memory->GetDeviceBuffer(), DataType::bf16, {bytes / 2}), Distribution::normal);

  const auto contender = [&]<int Chunks>() {
    const int64_t blocks =
        ck_tile::ceil_div(std::max(read, written), Stream<Chunks>::kThreads * Chunks);
    const auto launch = [=, stream = request.stream](std::size_t copy) {
      const auto span = [&](int64_t first, int64_t chunks) {
        return Span{
            static_cast<Chunk*>(memory->GetDeviceBuffer()) + copy * (read + written) + first,
            chunks,
            static_cast<int>(ck_tile::round_up(ck_tile::ceil_div(chunks, blocks), kChunksPerLine))};
      };
      ck_tile::launch<Stream<Chunks>>({span(0, read), span(read, written)},
                                      static_cast<unsigned>(blocks), stream);
    };
    return Contender{.name = "streaming ceiling 256x" + std::to_string(Chunks),
                     .launch = launch,
                     .computes = false};
  };
  return {contender.operator()<1>(), contender.operator()<2>(), contender.operator()<4>(),
          contender.operator()<8>()};
}

}  // namespace ck::profiler
