// Plain CUDA C++ on CUB, cooperative groups, libcu++ and wmma. The macro KERNEL chooses one.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <mma.h>

#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>

#include "macros.h"  // written by make_cute.py
#include "capture.hpp"

namespace cg = cooperative_groups;

constexpr int threads = 128, each = 4, width = threads * each, rows = 32;

// Loads a row, changes it, and stores it. The three steps share their memory.
template <class Step, class Change> __device__ void with_cub(const float* x, float* y, Change change) {
  using Load = cub::BlockLoad<float, threads, each, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = cub::BlockStore<float, threads, each, cub::BLOCK_STORE_TRANSPOSE>;
  __shared__ union {
    typename Load::TempStorage load;
    typename Step::TempStorage step;
    typename Store::TempStorage store;
  } memory;
  float items[each];
  Load(memory.load).Load(x + blockIdx.x * width, items);
  __syncthreads();
  change(Step(memory.step), items);
  __syncthreads();
  Store(memory.store).Store(y + blockIdx.x * width, items);
}

__device__ inline void radix_sort(const float* x, float* y) {
  with_cub<cub::BlockRadixSort<float, threads, each>>(x, y, [](auto step, auto& items) { step.Sort(items); });
}

__device__ inline void merge_sort(const float* x, float* y) {
  with_cub<cub::BlockMergeSort<float, threads, each>>(x, y, [](auto step, auto& items) { step.Sort(items, [](float a, float b) { return a < b; }); });
}

__device__ inline void raking_scan(const float* x, float* y) {
  with_cub<cub::BlockScan<float, threads, cub::BLOCK_SCAN_RAKING>>(x, y, [](auto step, auto& items) { step.InclusiveSum(items, items); });
}

// Two stages of cp.async feed a scan in one tile of 16 threads.
__device__ inline void piped_scan(const float* x, float* y) {
  __shared__ float stage[2][threads];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cg::this_thread_block();
  auto tile = cg::tiled_partition<16>(block);
  auto pipe = cuda::make_pipeline(block, &state);
  float total = 0;
  for (int used = 0, fetched = 0; used < each; used++) {
    for (; fetched < min(used + 2, each); fetched++) {
      pipe.producer_acquire();
      cuda::memcpy_async(block, stage[fetched % 2], x + blockIdx.x * width + fetched * threads, cuda::aligned_size_t<4>(sizeof stage[0]), pipe);
      pipe.producer_commit();
    }
    pipe.consumer_wait();
    for (int i = tile.thread_rank(); tile.meta_group_rank() == 5 && i < threads; i += 16) {
      float sum = y[blockIdx.x * width + used * threads + i] = total + cg::inclusive_scan(tile, stage[used % 2][i]);
      total = tile.shfl(sum, 15);
    }
    pipe.consumer_release();
  }
}

__device__ inline void barrier_softmax(const float* x, float* y) {
  using Reduce = cub::BlockReduce<float, threads>;
  __shared__ alignas(16) float row[width];
  __shared__ float total;
  __shared__ Reduce::TempStorage memory;
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, threads);
  __syncthreads();
  cuda::memcpy_async(cg::this_thread_block(), row, x + blockIdx.x * width, cuda::aligned_size_t<16>(sizeof row), barrier);
  barrier.arrive_and_wait();
  float items[each];
  for (int i = 0; i < each; i++) items[i] = expf(row[threadIdx.x * each + i]);
  float sum = Reduce(memory).Sum(items);
  if (threadIdx.x == 0) total = sum;
  barrier.wait(barrier.arrive());
  for (int i = 0; i < each; i++) y[blockIdx.x * width + threadIdx.x * each + i] = items[i] / total;
}

// Tiles of two warps meet in the system's part of shared memory.
__device__ inline void tiled_softmax(const float* x, float* y) {
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  float sum = 0;
  for (int i = tile.thread_rank(); i < width; i += 64) sum += expf(x[blockIdx.x * width + i]);
  sum = cg::reduce(tile, sum, cg::plus<float>());
  for (int i = threadIdx.x; i < width; i += threads) y[blockIdx.x * width + i] = expf(x[blockIdx.x * width + i]) / sum;
}

#if __CUDA_ARCH__ >= 900
// The blocks of a cluster share a row, and add to one another's shared memory.
__device__ inline void cluster_layernorm(const float* x, float* y) {
  __shared__ float sums[2];
  auto cluster = cg::this_cluster();
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  if (threadIdx.x < 2) sums[threadIdx.x] = 0;
  cluster.sync();
  float v = x[blockIdx.x * threads + threadIdx.x], parts[] = {cg::reduce(warp, v, cg::plus<float>()), cg::reduce(warp, v * v, cg::plus<float>())};
  if (int lane = warp.thread_rank(); lane < 2 * each) atomicAdd(cluster.map_shared_rank(&sums[lane % 2], lane / 2), parts[lane % 2]);
  cluster.sync();
  float mean = sums[0] / width;
  y[blockIdx.x * threads + threadIdx.x] = (v - mean) * rsqrtf(sums[1] / width - mean * mean + 1e-5f);
}
#else
__device__ void cluster_layernorm(const float* x, float* y);
#endif

// Each block waits for the one after it, which has not started.
__device__ inline void chained_colsum(const float* x, float* y) {
  static __device__ int finished;
  cuda::atomic_ref<int, cuda::thread_scope_device> count(finished);
  if (threadIdx.x == 0)
    while (count.load(cuda::memory_order_acquire) != rows - 1 - blockIdx.x) __nanosleep(100);
  __syncthreads();
  for (int i = threadIdx.x; i < width; i += threads) y[i] = x[blockIdx.x * width + i] + (blockIdx.x == rows - 1 ? 0 : y[i]);
  __syncthreads();
  if (threadIdx.x == 0) count.fetch_add(1, cuda::memory_order_release);
}

// A product with the identity, stored column by column.
__device__ inline void wmma_transpose(const float* x, float* y) {
  using namespace nvcuda::wmma;
  __shared__ float raw[16][64];
  __shared__ alignas(32) half tile[16][64], identity[16][16];
  auto block = cg::this_thread_block();
  int row = blockIdx.x / 8 % 2 * 16, col = blockIdx.x % 8 * 64, warp = threadIdx.x / 32;
  if (blockIdx.x >= 16) return;
  for (int i = 0; i < 16; i++) cg::memcpy_async(block, raw[i], x + (row + i) * width + col, sizeof raw[0]);
  cg::wait(block);
  for (int i = threadIdx.x; i < 16 * 64; i += threads) tile[i / 64][i % 64] = raw[i / 64][i % 64];
  for (int i = threadIdx.x; i < 16 * 16; i += threads) identity[i / 16][i % 16] = i / 16 == i % 16;
  block.sync();
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 0);
  load_matrix_sync(a, &tile[0][16 * warp], 64);
  load_matrix_sync(b, identity[0], 16);
  mma_sync(c, a, b, c);
  store_matrix_sync(y + (col + 16 * warp) * rows + row, c, rows, mem_col_major);
}

extern "C" __global__ void kernel(const float* x, float* y) { KERNEL(x, y); }

int main() {
  std::string computes = COMPUTES;
  float* x = capture::tensor<float>("X", rows, width);
  float* y = computes == "transpose" ? capture::tensor<float>("Y", width, rows, "row", "out")
                                     : capture::tensor<float>("Y", computes == "colsum" ? 1 : rows, width, "row", "out");
  capture::launch(rows * CLUSTER, threads, CLUSTER, 0, x, y);
}
