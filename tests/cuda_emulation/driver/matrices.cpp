// The narrow number formats, and a warp's matrix instructions: ldmatrix and mma.
// In every fragment, lane 4g + t holds the t-th 32-bit word of row g of an 8-row matrix with 16 bytes to a row.
#include "machine.h"

namespace emulation {
namespace {

#ifdef __aarch64__
using Half = __fp16;
#else
using Half = _Float16;
#endif

constexpr unsigned TF32_BITS = 0xFFFFE000;

// Much faster than the library call that a cast makes on x86-64.
float widen(unsigned short half)
{
  unsigned magnitude = (half & 0x7FFF) << 13, sign = (half & 0x8000u) << 16;
  if (magnitude >= 0x7C00 << 13)
    return std::bit_cast<float>(sign | 0x7F800000 | magnitude);
  return std::bit_cast<float>(sign | magnitude) * 0x1p112f;
}

int elements_in_slice(Type type) { return type == Type::tf32 ? 8 : type == Type::s8 || type == Type::u8 ? 32 : 16; }

float element(Type type, const Slice &slice, int k)
{
  switch (type) {
  case Type::f16:
    return widen(slice.words[k / 2] >> k % 2 * 16);
  case Type::bf16:
    return std::bit_cast<float>(slice.words[k / 2] >> k % 2 * 16 << 16);
  case Type::tf32:
    return std::bit_cast<float>(slice.words[k] & TF32_BITS);
  case Type::s8:
    return static_cast<signed char>(slice.words[k / 4] >> k % 4 * 8);
  default:
    return static_cast<unsigned char>(slice.words[k / 4] >> k % 4 * 8);
  }
}

template <class Operands> const Operands *const *whole_warp(Lanes lanes)
{
  if (!lanes[WARP - 1])
    fault("a matrix instruction needs a whole warp");
  return reinterpret_cast<const Operands *const *>(lanes);
}

void load_matrices(Lanes lanes)
{
  auto loads = whole_warp<MatrixLoad>(lanes);
  for (unsigned matrix = 0; matrix < 4; ++matrix) {
    unsigned short rows[8][8];
    for (unsigned row = 0; row < 8; ++row)
      memcpy(rows[row], shared_bytes(loads[8 * matrix + row]->row_address, 16), 16);
    for (unsigned lane = 0; lane < WARP; ++lane) {
      auto at = [&](unsigned column) { return loads[0]->transposed ? rows[column][lane / 4] : rows[lane / 4][column]; };
      *static_cast<unsigned *>(loads[lane]->results[matrix]) = at(lane % 4 * 2) | at(lane % 4 * 2 + 1) << 16;
    }
  }
}

void multiply_fragments(Lanes lanes)
{
  auto fragments = whole_warp<Fragments>(lanes);
  Slice rows[16], columns[8];
  for (unsigned lane = 0; lane < WARP; ++lane)
    for (unsigned half = 0; half < 2; ++half) {
      unsigned word = 4 * half + lane % 4;
      rows[lane / 4].words[word] = fragments[lane]->a[2 * half];
      rows[lane / 4 + 8].words[word] = fragments[lane]->a[2 * half + 1];
      columns[lane / 4].words[word] = fragments[lane]->b[half];
    }
  Tile product(fragments[0]->a_type, rows, fragments[0]->b_type, columns);
  for (unsigned lane = 0; lane < WARP; ++lane)
    product.add_to(lane, fragments[lane]->sums);
}

} // namespace

// `float` serves for integers too: 32 products of bytes add up to less than 2^24.
Tile::Tile(Type a_type, const Slice *rows, Type b_type, const Slice *columns)
    : values{}, is_integer(elements_in_slice(a_type) == 32)
{
  for (int k = 0; k < elements_in_slice(a_type); ++k) {
    float b[8];
    for (int column = 0; column < 8; ++column)
      b[column] = element(b_type, columns[column], k);
    for (int row = 0; row < 16; ++row) {
      float a = element(a_type, rows[row], k);
      for (int column = 0; column < 8; ++column)
        values[row][column] += a * b[column];
    }
  }
}

void Tile::add_to(unsigned lane, void *const *sums) const
{
  for (unsigned n = 0; n < 4; ++n) {
    float value = values[lane / 4 + n / 2 * 8][lane % 4 * 2 + n % 2];
    if (is_integer)
      *static_cast<unsigned *>(sums[n]) += int(value);
    else
      *static_cast<float *>(sums[n]) += value;
  }
}

void ldmatrix(int line, const MatrixLoad &load) { collective(line, load_matrices, &load); }
void mma(int line, const Fragments &fragments) { collective(line, multiply_fragments, &fragments); }

void tf32_from_float(void *result, float value)
{
  unsigned nearest = (std::bit_cast<unsigned>(value) + 0x1000) & TF32_BITS; // ties go away from zero
  *static_cast<unsigned *>(result) = value == value ? nearest : 0x7FFFE000;
}

void float_from_half(void *result, unsigned short value) { *static_cast<float *>(result) = widen(value); }

void half_from_double(void *result, double value)
{
  *static_cast<unsigned short *>(result) = value == value ? std::bit_cast<unsigned short>(Half(value)) : 0x7FFF;
}

} // namespace emulation
