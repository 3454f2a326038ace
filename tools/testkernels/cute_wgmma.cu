// C = A * B^T on wgmma, with no TMA. TYPE, MAJOR and ATOM choose the type and the shared layout.
#include <cute/tensor.hpp>

#include "capture.hpp"
#include "macros.h"  // written by make_cute.py

using namespace cute;

constexpr int M = 128, N = 128, K = 256;
constexpr bool k_major = GMMA::Major::MAJOR == GMMA::Major::K;
using TileShape = Shape<_64, _64, _64>;
using Shared = decltype(tile_to_shape(GMMA::ATOM<TYPE>{}, Shape<_64, _64>{}));
using Order = std::conditional_t<k_major, LayoutRight, LayoutLeft>;

extern "C" __global__ void gemm(const TYPE* a, const TYPE* b, float* c) {
  __shared__ alignas(1024) TYPE a_tile[cosize_v<Shared>], b_tile[cosize_v<Shared>];
  auto at = make_coord(blockIdx.x, blockIdx.y, _);
  Tensor gA = local_tile(make_tensor(make_gmem_ptr(a), Shape<Int<M>, Int<K>>{}, Order{}), TileShape{}, at, Step<_1, X, _1>{});
  Tensor gB = local_tile(make_tensor(make_gmem_ptr(b), Shape<Int<N>, Int<K>>{}, Order{}), TileShape{}, at, Step<X, _1, _1>{});
  Tensor gC = local_tile(make_tensor(make_gmem_ptr(c), Shape<Int<M>, Int<N>>{}, LayoutRight{}), TileShape{}, at, Step<_1, _1, X>{});
  Tensor sA = make_tensor(make_smem_ptr(a_tile), Shared{}), sB = make_tensor(make_smem_ptr(b_tile), Shared{});

  auto mma = make_tiled_mma(GMMA::ss_op_selector<TYPE, TYPE, float, TileShape, GMMA::Major::MAJOR, GMMA::Major::MAJOR>());
  auto mine = mma.get_slice(threadIdx.x);
  Tensor sum = mine.make_fragment_C(mine.partition_C(gC));
  clear(sum);
#pragma unroll 1
  for (int k = 0; k < size<2>(gA); k++) {
#pragma unroll 1
    for (int i = threadIdx.x; i < size(sA); i += 128) {
      sA(i) = gA(_, _, k)(i);
      sB(i) = gB(_, _, k)(i);
    }
    asm volatile("fence.proxy.async.shared::cta;");
    __syncthreads();
    warpgroup_fence_operand(sum);
    warpgroup_arrive();
    cute::gemm(mma, mine.make_fragment_A(mine.partition_A(sA)), mine.make_fragment_B(mine.partition_B(sB)), sum);
    warpgroup_commit_batch();
    warpgroup_wait<0>();
    warpgroup_fence_operand(sum);
    __syncthreads();
  }
  copy(sum, mine.partition_C(gC));
}

int main() {
  auto order = k_major ? "row" : "col";
  auto a = capture::tensor<TYPE>("A", M, K, order), b = capture::tensor<TYPE>("B", N, K, order);
  capture::launch({M / 64, N / 64}, 128, 1, 0, a, b, capture::tensor<float>("C", M, N, "row", "out"));
}
