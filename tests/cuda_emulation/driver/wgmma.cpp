// Hopper's asynchronous product of matrices in shared memory. Each of a warpgroup's four warps computes 16 rows.
// The sums change only at the wait, and the operands must stay as they were at the last proxy fence until then.
#include "machine.h"

namespace emulation {
namespace {

// A matrix descriptor for the 128-byte swizzle, in bytes.
struct Layout {
  unsigned start, leading_offset, stride_offset;
  bool mn_major;

  Layout(SharedMatrix matrix, unsigned extent) : mn_major(matrix.mn_major)
  {
    auto field = [&](int bit) { return unsigned(matrix.descriptor >> bit & 0x3FFF) * 16; };
    start = field(0), leading_offset = field(16), stride_offset = field(32);
    if ((matrix.descriptor & ~0x3FFF3FFF3FFFul) != 1ul << 62)
      fault("the descriptor %#lx is not for a 128-byte swizzle with base offset 0", matrix.descriptor);
    if (start % 1024 + (mn_major ? 2 * std::min(extent, 64u) : 32) > 128)
      fault("the descriptor %#lx leaves the first row of its swizzle pattern", matrix.descriptor);
  }

  // The address of the 16-bit unit `k` of a row of A or a column of B.
  unsigned address(unsigned mn, unsigned k) const
  {
    unsigned plain = start + (mn_major ? mn / 64 * leading_offset + k / 8 * stride_offset + k % 8 * 128 + mn % 64 * 2
                                       : mn / 8 * stride_offset + mn % 8 * 128 + k * 2);
    return plain ^ (plain >> 3 & 0x70);
  }

  // Reads from `memory`, which is shared memory or a copy of it.
  std::vector<Slice> read(const char *memory, unsigned first, unsigned count) const
  {
    std::vector<Slice> slices(count);
    unsigned run = mn_major ? 2 : 16;
    for (unsigned n = 0; n < count; ++n)
      for (unsigned byte = 0; byte < sizeof(Slice); byte += run) {
        size_t offset = shared_bytes(address(first + n, byte / 2), run) - shared_memory;
        std::copy_n(memory + offset, run, reinterpret_cast<char *>(&slices[n]) + byte);
      }
    return slices;
  }
};

// The part of an operand that one warp reads, as it was when the product started.
struct Operand {
  Type type;
  Layout layout;
  unsigned first;
  std::vector<Slice> slices;

  void check_unchanged() const
  {
    if (memcmp(layout.read(shared_memory, first, slices.size()).data(), slices.data(), slices.size() * sizeof(Slice)))
      fault("an operand of wgmma is written between fence.proxy.async and wgmma.wait_group");
  }
};

struct Product {
  Operand a, b;
  std::vector<void *> sums; // lane by lane

  void complete() const
  {
    a.check_unchanged();
    b.check_unchanged();
    for (size_t column = 0; column < b.slices.size(); column += 8) {
      Tile tile(a.type, a.slices.data(), b.type, &b.slices[column]);
      for (unsigned lane = 0; lane < WARP; ++lane)
        tile.add_to(lane, &sums[(lane * b.slices.size() + column) / 2]);
    }
  }
};

struct Warp {
  InFlight<Product> products;
  bool is_fenced;
  unsigned long history; // a hash of the descriptors that it has used
};

struct Block {
  std::vector<Warp> warps;
  std::vector<char> fenced_memory;
  bool has_new_fence;
} &block = *new Block();

struct Request {
  unsigned columns;
  void *const *sums;
  SharedMatrix a, b;
};

Warp &own_warp()
{
  if (threadIdx.x / 128 >= blockDim.x / 128)
    fault("wgmma needs a whole warpgroup");
  block.warps.resize(blockDim.x / 128 * 4);
  return block.warps[threadIdx.x / WARP];
}

Operand read_operand(SharedMatrix matrix, unsigned extent, unsigned first, unsigned count)
{
  if (block.has_new_fence) // copying at each thread's fence would be exact, but slow
    block.fenced_memory.assign(shared_memory, shared_memory + shared_size);
  block.has_new_fence = false;
  if (block.fenced_memory.empty())
    fault("wgmma comes before any fence.proxy.async");
  Layout layout(matrix, extent);
  return {matrix.type, layout, first, layout.read(block.fenced_memory.data(), first, count)};
}

void start_product(Lanes lanes)
{
  Warp &warp = own_warp();
  if (!warp.is_fenced)
    fault("wgmma comes before any wgmma.fence");
  auto requests = reinterpret_cast<const Request *const *>(lanes);
  auto [columns, _, a, b] = *requests[0];
  Product product = {read_operand(a, 64, threadIdx.x / WARP % 4 * 16, 16), read_operand(b, columns, 0, columns), {}};
  for (unsigned lane = 0; lane < WARP; ++lane) {
    if (requests[lane]->a.descriptor != a.descriptor || requests[lane]->b.descriptor != b.descriptor)
      fault("the lanes of a warp give wgmma different descriptors");
    product.sums.insert(product.sums.end(), requests[lane]->sums, requests[lane]->sums + columns / 2);
  }
  warp.history = (warp.history * 1000003 + a.descriptor) * 1000003 + b.descriptor;
  warp.products.start(std::move(product));
}

} // namespace

void fence_async_proxy() { block.has_new_fence = true; }

void fence_wgmma(int line)
{
  collective(line, [](Lanes) { own_warp().is_fenced = true; }, nullptr);
}

void start_wgmma(int line, int columns, void *const *sums, SharedMatrix a, SharedMatrix b)
{
  Request request = {unsigned(columns), sums, a, b};
  collective(line, start_product, &request);
}

void commit_wgmma(int line)
{
  collective(line, [](Lanes) { own_warp().products.commit(); }, nullptr);
}

void wait_for_wgmma(int line, unsigned groups_left)
{
  auto perform = [](Lanes lanes) { own_warp().products.wait(*static_cast<const unsigned *>(lanes[0])); };
  collective(line, perform, &groups_left);
}

void end_wgmma()
{
  for (size_t warp = 0; warp < block.warps.size(); ++warp)
    if (block.warps[warp].history != block.warps[warp / 4 * 4].history)
      fault("the warps of a warpgroup give wgmma different descriptors");
  block = {};
}

} // namespace emulation
