// C = A * B^T on tcgen05.mma.ws with an M of ROWS, dense or SPARSE. CuTe has no atom for
// the instruction, but it has its descriptors, and the layouts of its sums and its metadata.
#include <cute/arch/tmem_allocator_sm100.hpp>
#include <cute/tensor.hpp>
#include <cutlass/arch/barrier.h>

#include "capture.hpp"
#include "macros.h"  // written by make_cute.py

using namespace cute;

constexpr int N = 128, K = 64, step = 16 << SPARSE, codes_at = 128;

template <int rows, int depth> __device__ auto stage(const half_t* from, half_t* to) {
  Tensor tile = make_tensor(make_smem_ptr(to), tile_to_shape(UMMA::Layout_K_SW64_Atom<half_t>{}, Shape<Int<rows>, Int<depth>>{}));
#pragma unroll 1
  for (int i = threadIdx.x; i < rows * depth; i += 128) tile(i / depth, i % depth) = from[i];
  return tile;
}

// A thread owns a lane. This visits the elements of a fragment that lie in it, with their offsets along it.
template <class Fragment, class Visit> __device__ void in_my_lane(Fragment fragment, int lane_stride, Visit visit) {
#pragma unroll 1
  for (int i = 0; i < size(fragment); i++)
    if (int at = fragment.layout()(i); at / lane_stride == threadIdx.x) visit(i, at % lane_stride);
}

extern "C" __global__ void gemm(const half_t* a, const half_t* b, float* c, const uint8_t* e) {
  __shared__ alignas(1024) half_t a_tile[ROWS * (K >> SPARSE)], b_tile[N * K];
  __shared__ uint64_t done;
  __shared__ uint32_t tmem;
  Tensor sA = stage<ROWS, (K >> SPARSE)>(a, a_tile);
  Tensor sB = stage<N, K>(b, b_tile);
  TMEM::Allocator1Sm allocator;
  if (threadIdx.x < 32) allocator.allocate(256, &tmem);
  if (threadIdx.x == 0) initialize_barrier(done, 1);
  __syncthreads();
  uint32_t quarter = tmem + (threadIdx.x / 32 * 32 << 16);

#if SPARSE
  auto codes = UMMA::tmem_e_frg_ws<half_t>::make(Shape<Shape<Int<ROWS>, _32>, _1, _1>{});
  for (int k = 0; k < K / step; k++) {
    uint32_t word = 0;
    in_my_lane(codes, TMEM::DP_b{}, [&](int i, int bit) {
      int at = i % ROWS * K + k * step + i / ROWS % step;
      word |= (e[at / 8] >> at % 8 & 1) << bit;
    });
    SM100_TMEM_STORE_32dp32b1x::copy(word, quarter + codes_at + k);
  }
  cutlass::arch::fence_view_async_tmem_store();
#endif
  cutlass::arch::fence_view_async_shared();
  __syncthreads();

  if (threadIdx.x < 32) {
    auto described = UMMA::make_instr_desc<half_t, half_t, float, ROWS, N, UMMA::Major::K, UMMA::Major::K,
                                           UMMA::ScaleIn::One, UMMA::ScaleIn::One, UMMA::Saturate::False, SPARSE>();
    for_each(make_seq<K / step>{}, [&](auto k) {
      uint64_t a_desc = UMMA::make_umma_desc<UMMA::Major::K>(local_tile(sA, Shape<Int<ROWS>, _16>{}, make_coord(0, k)));
      uint64_t b_desc = UMMA::make_umma_desc<UMMA::Major::K>(local_tile(sB, Shape<Int<N>, Int<step>>{}, make_coord(0, k)));
      uint32_t i_desc = UMMA::make_runtime_instr_desc<SPARSE>(described, SPARSE * k, 0) >> 32;
      if (elect_one_sync())
        asm volatile("{.reg .pred p; setp.ne.u32 p, %4, 0; tcgen05.mma.ws"
#if SPARSE
                     ".sp.cta_group::1.kind::f16 [%0], %1, %2, [%5], %3, p;}"
#else
                     ".cta_group::1.kind::f16 [%0], %1, %2, %3, p;}"
#endif
                     ::"r"(tmem), "l"(a_desc), "l"(b_desc), "r"(i_desc), "r"(int(k)), "r"(tmem + codes_at));
    });
    cutlass::arch::umma_arrive(&done);
  }
  wait_barrier(done, 0);

  auto sums = UMMA::tmem_frg_ws_1sm<float>::make(Shape<Shape<Int<ROWS>, Int<N>>, _1, _1>{});
  uint32_t mine[ROWS];
#pragma unroll 1
  for (int column = 0; column < ROWS; column++) SM100_TMEM_LOAD_32dp32b1x::copy(quarter + column, mine[column]);
  cutlass::arch::fence_view_async_tmem_load();
  in_my_lane(sums, TMEM::DP<float>{}, [&](int i, int column) { c[i % ROWS * N + i / ROWS] = __uint_as_float(mine[column]); });
  __syncthreads();
  if (threadIdx.x < 32) {
    allocator.release_allocation_lock();
    allocator.free(tmem, 256);
  }
}

int main() {
  auto a = capture::tensor<half_t>("A", ROWS, K >> SPARSE), b = capture::tensor<half_t>("B", N, K);
  auto c = capture::tensor<float>("C", ROWS, N, "row", "out");
  capture::launch(1, 128, 1, 0, a, b, c, SPARSE ? capture::metadata<uint8_t>(ROWS, K, 4, [](int row, int col) { return row * K / 4 + col; }) : nullptr);
}
