// sums[token, row] = inputs[token] · weight[row], exactly, for values from -127 to 127.
// The inner size is a multiple of 64, and the weight's rows are a multiple of 4.

#include <immintrin.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include "xla/ffi/api/ffi.h"

namespace {

namespace ffi = xla::ffi;

constexpr int kRows = 4;
constexpr int64_t kRowsAChunk = 64;
// The CPU's own prefetching loses track of interleaved rows, which halves the speed.
constexpr int kBytesAhead = 8192, kToLevel2 = 2;

#ifdef __AVX512VNNI__
// The instruction takes one side unsigned, so the weights are raised by this much.
constexpr int kOffset = 128;
constexpr int kMostTokens = 4;
using Lanes = __m512i;

Lanes Load(const int8_t* from) { return _mm512_loadu_si512(from); }

Lanes AddProducts(Lanes sums, Lanes weights, Lanes inputs) {
  return _mm512_dpbusd_epi32(sums, weights ^ _mm512_set1_epi8(-kOffset), inputs);
}

__m256i Folded(Lanes sums) {
  return _mm256_add_epi32(_mm512_castsi512_si256(sums), _mm512_extracti64x4_epi64(sums, 1));
}
#else
constexpr int kOffset = 0;
constexpr int kMostTokens = 2;
using Lanes = __m256i;

Lanes Load(const int8_t* from) { return _mm256_loadu_si256(reinterpret_cast<const Lanes*>(from)); }

// The inputs' signs move to the weights. A pair of products then fits in 16 bits.
Lanes AddProducts(Lanes sums, Lanes weights, Lanes inputs) {
  Lanes pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(inputs), _mm256_sign_epi8(weights, inputs));
  return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

__m256i Folded(Lanes sums) { return sums; }
#endif

__m128i Totals(const Lanes (&sums)[kRows]) {
  __m256i halves = _mm256_hadd_epi32(_mm256_hadd_epi32(Folded(sums[0]), Folded(sums[1])),
                                     _mm256_hadd_epi32(Folded(sums[2]), Folded(sums[3])));
  return _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
}

struct Product {
  const int8_t *inputs, *weight;
  int32_t* result;
  int64_t tokens, rows, inner;
  std::vector<int32_t> excess;  // what kOffset adds to each token's sums
  std::atomic<int64_t> claimed{0}, finished{0};

  // Every token from `token` on, with kRows rows, in tiles that fit the registers.
  template <int kTokens>
  void Multiply(int64_t row, int64_t token) const {
    const int8_t* weights = weight + row * inner;
    for (; token + kTokens <= tokens; token += kTokens) {
      Lanes sums[kTokens][kRows] = {};
      for (int64_t at = 0; at < inner; at += sizeof(Lanes)) {
#pragma GCC unroll 4
        for (int r = 0; r < kRows; ++r) {
          __builtin_prefetch(weights + kBytesAhead + at * kRows + r * sizeof(Lanes), 0, kToLevel2);
#pragma GCC unroll 4
          for (int t = 0; t < kTokens; ++t)
            sums[t][r] = AddProducts(sums[t][r], Load(weights + r * inner + at),
                                     Load(inputs + (token + t) * inner + at));
        }
      }
#pragma GCC unroll 4
      for (int t = 0; t < kTokens; ++t)
        _mm_storeu_si128(reinterpret_cast<__m128i*>(result + (token + t) * rows + row),
                         _mm_sub_epi32(Totals(sums[t]), _mm_set1_epi32(excess[token + t])));
    }
    if constexpr (kTokens > 1) Multiply<kTokens / 2>(row, token);
  }

  // A thread that wakes late finds no rows left, and so nobody waits for it.
  void Work() {
    for (int64_t first; (first = claimed.fetch_add(kRowsAChunk)) < rows;) {
      int64_t end = std::min(first + kRowsAChunk, rows);
      for (int64_t row = first; row < end; row += kRows) Multiply<kMostTokens>(row, 0);
      finished += end - first;
    }
  }
};

ffi::Error Run(ffi::ThreadPool pool, ffi::BufferR2<ffi::S8> inputs, ffi::BufferR2<ffi::S8> weight,
               ffi::ResultBufferR2<ffi::S32> result) {
  auto product = std::shared_ptr<Product>(
      new Product{inputs.typed_data(), weight.typed_data(), result->typed_data(),
                  inputs.dimensions()[0], weight.dimensions()[0], weight.dimensions()[1]});
  for (int64_t token = 0; token < product->tokens; ++token) {
    const int8_t* own = product->inputs + token * product->inner;
    product->excess.push_back(kOffset * std::accumulate(own, own + product->inner, 0));
  }
  int64_t threads = std::min(pool.num_threads(), product->rows / kRowsAChunk);
  for (int64_t helper = 1; helper < threads; ++helper) pool.Schedule([product] { product->Work(); });
  product->Work();
  while (product->finished < product->rows) std::this_thread::yield();
  return ffi::Error::Success();
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(Int8Product, Run,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::ThreadPool>()
                                  .Arg<ffi::BufferR2<ffi::S8>>()
                                  .Arg<ffi::BufferR2<ffi::S8>>()
                                  .Ret<ffi::BufferR2<ffi::S32>>());
