// CUTLASS's sparse GEMM on mma.sp. TYPE and SUM are the types, and DEPTH is the instruction's K.
#include <cutlass/gemm/device/gemm_sparse.h>
#include <cutlass/util/host_reorder.h>

#include "capture.hpp"
#include "macros.h"  // written by make_cute.py

using namespace cutlass;

constexpr int M = 128, N = 128, K = 8 * DEPTH;
using Gemm = gemm::device::SparseGemm<TYPE, layout::RowMajor, TYPE, layout::ColumnMajor, SUM, layout::RowMajor, SUM, arch::OpClassTensorOp, arch::Sm80,
                                      gemm::GemmShape<64, 64, 2 * DEPTH>, gemm::GemmShape<32, 32, 2 * DEPTH>, gemm::GemmShape<16, 8, DEPTH>,
                                      epilogue::thread::LinearCombination<SUM, 4, SUM, SUM, epilogue::thread::ScaleType::Nothing>,
                                      gemm::threadblock::GemmIdentityThreadblockSwizzle<>, 3>;
using Op = Gemm::GemmKernel;
using Word = Gemm::ElementE;

extern "C" __global__ void matmul(Op::Params params) {
  extern __shared__ __align__(128) char shared[];
  Op{}(params, *reinterpret_cast<Op::SharedStorage*>(shared));
}

int main() {
  constexpr int chunk = DEPTH / 8 / (DEPTH >= 64 ? 2 : 1), codes = 2 * sizeof(Word), words = K / chunk / codes;
  // The words are numbered, and reordered as CUTLASS would, to see where each goes.
  std::vector<Word> plain(M * words), reordered(M * words);
  for (int i = 0; i < M * words; i++) plain[i] = i;
  auto order = Gemm::LayoutE::packed({M, words});
  reorder_meta(TensorRef<Word, Gemm::LayoutE>(reordered.data(), order), TensorRef<Word, layout::RowMajor>(plain.data(), words), {M, N, words});
  auto a = capture::tensor<TYPE>("A", M, K / 2), b = capture::tensor<TYPE>("B", N, K);
  auto c = capture::tensor<SUM>("C", M, N, "row", "out");
  auto e = capture::metadata<Word>(M, K, chunk, [&](int row, int col) {
    return (std::find(reordered.begin(), reordered.end(), row * words + col / codes) - reordered.begin()) * codes + col % codes;
  });
  static Op::Params params{{M, N, K}, {M / 64, N / 64, 1}, {a, K / 2}, {b, K}, {c, N}, {c, N}, {e, order}};
  capture::launch({M / 64, N / 64}, Op::kThreadCount, 1, sizeof(Op::SharedStorage), params);
}
