// C = A * B^T on tcgen05, with no TMA. CTAS and ROWS give the CTAs that share a tile and
// its height, MAJOR and ATOM the shared layout, and LOAD the shape of tcgen05.ld.
#include <cute/arch/tmem_allocator_sm100.hpp>
#include <cute/tensor.hpp>
#include <cutlass/arch/barrier.h>

#include "capture.hpp"
#include "macros.h"  // written by make_cute.py

using namespace cute;

constexpr int M = 2 * ROWS, N = 128, K = 192;
constexpr bool k_major = UMMA::Major::MAJOR == UMMA::Major::K;
using TileShape = Shape<Int<ROWS>, _64, _64>;
using Order = std::conditional_t<k_major, LayoutRight, LayoutLeft>;
#if CTAS == 2
using Op = SM100_MMA_F16BF16_2x1SM_SS<half_t, half_t, float, ROWS, 64, UMMA::Major::MAJOR, UMMA::Major::MAJOR>;
using Allocator = TMEM::Allocator2Sm;
#else
using Op = SM100_MMA_F16BF16_SS<half_t, half_t, float, ROWS, 64, UMMA::Major::MAJOR, UMMA::Major::MAJOR>;
using Allocator = TMEM::Allocator1Sm;
#endif

template <class From, class To> __device__ void stage(From from, To to) {
#pragma unroll 1
  for (int i = threadIdx.x; i < size(to); i += 128) to(i) = from(i);
}

extern "C" __global__ void gemm(const half_t* a, const half_t* b, float* c) {
  auto mma = make_tiled_mma(Op{});
  auto a_layout = UMMA::tile_to_mma_shape(UMMA::ATOM<half_t>{}, partition_shape_A(mma, select<0, 2>(TileShape{})));
  auto b_layout = UMMA::tile_to_mma_shape(UMMA::ATOM<half_t>{}, partition_shape_B(mma, select<1, 2>(TileShape{})));
  __shared__ alignas(1024) half_t a_tile[ROWS / CTAS * 64], b_tile[64 / CTAS * 64];
  __shared__ uint64_t done;
  __shared__ uint32_t tmem;

  auto at = make_coord(blockIdx.x / CTAS, blockIdx.y, _);
  auto cta = mma.get_slice(blockIdx.x % CTAS);
  Tensor gA = cta.partition_A(local_tile(make_tensor(make_gmem_ptr(a), Shape<Int<M>, Int<K>>{}, Order{}), TileShape{}, at, Step<_1, X, _1>{}));
  Tensor gB = cta.partition_B(local_tile(make_tensor(make_gmem_ptr(b), Shape<Int<N>, Int<K>>{}, Order{}), TileShape{}, at, Step<X, _1, _1>{}));
  Tensor gC = cta.partition_C(local_tile(make_tensor(make_gmem_ptr(c), Shape<Int<M>, Int<N>>{}, LayoutRight{}), TileShape{}, at, Step<_1, _1, X>{}));
  Tensor sA = make_tensor(make_smem_ptr(a_tile), a_layout);
  Tensor sB = make_tensor(make_smem_ptr(b_tile), b_layout);

  bool first_warp = threadIdx.x < 32;
  Allocator allocator;
  if (first_warp) allocator.allocate(64, &tmem);
  if (threadIdx.x == 0) initialize_barrier(done, 1);
  cluster_sync();
  Tensor sum = cta.make_fragment_C(gC);
  sum.data() = tmem;

  mma.accumulate_ = UMMA::ScaleOut::Zero;
#pragma unroll 1
  for (int k = 0; k < size<3>(gA); k++) {
    stage(gA(_, _, _, k), sA);
    stage(gB(_, _, _, k), sB);
    cutlass::arch::fence_view_async_shared();
    cluster_sync();
    if (first_warp && blockIdx.x % CTAS == 0) {
      for (int step = 0; step < size<2>(sA); step++) {
        cute::gemm(mma, cta.make_fragment_A(sA)(_, _, step), cta.make_fragment_B(sB)(_, _, step), sum);
        mma.accumulate_ = UMMA::ScaleOut::One;
      }
#if CTAS == 2
      cutlass::arch::umma_arrive_multicast_2x1SM(&done, 3);
#else
      cutlass::arch::umma_arrive(&done);
#endif
    }
    wait_barrier(done, k & 1);
  }

  auto load = make_tmem_copy(LOAD{}, sum);
  auto mine = load.get_slice(threadIdx.x);
  Tensor values = make_tensor<float>(shape(mine.partition_D(gC)));
  copy(load, mine.partition_S(sum), values);
  cutlass::arch::fence_view_async_tmem_load();
  copy(values, mine.partition_D(gC));
  cluster_sync();
  if (first_warp) {
    allocator.release_allocation_lock();
    allocator.free(tmem, 64);
  }
}

int main() {
  auto order = k_major ? "row" : "col";
  auto a = capture::tensor<half_t>("A", M, K, order), b = capture::tensor<half_t>("B", N, K, order);
  capture::launch({M / ROWS * CTAS, N / 64}, 128, CTAS, 0, a, b, capture::tensor<float>("C", M, N, "row", "out"));
}
