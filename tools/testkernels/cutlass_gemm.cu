// One of CUTLASS's own GEMM kernels, chosen by the macros that make_cute.py sets.
#include <cutlass/cutlass.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include "capture.hpp"
#include "macros.h"  // written by make_cute.py

using namespace cute;
using namespace cutlass;

constexpr int M = 256, N = 384, K = DEPTH;
using TileShape = Shape<Int<TILE_M>, Int<TILE_N>, Int<TILE_K>>;
using ClusterShape = Shape<Int<CLUSTER_M>, Int<CLUSTER_N>, _1>;
#ifndef SPARSE
#define SPARSE 0
#endif
#ifdef SCALED
using Class = std::conditional_t<SPARSE, arch::OpClassBlockScaledSparseTensorOp, arch::OpClassBlockScaledTensorOp>;
using Value = TYPE::DataType;
#else
using Class = std::conditional_t<SPARSE, arch::OpClassSparseTensorOp, arch::OpClassTensorOp>;
using Value = TYPE;
#endif
#ifdef K96
using Operand = cute::tuple<Value, TYPE::ScaleFactorType>;
#else
using Operand = TYPE;
#endif
using Sum = std::conditional_t<std::is_same_v<Value, int8_t>, int32_t, float>;
using EpilogueClass = std::conditional_t<std::is_same_v<arch::ARCH, arch::Sm90>, arch::OpClassTensorOp, Class>;
constexpr int align = 128 / sizeof_bits_v<Value>, out_align = 128 / sizeof_bits_v<OUT>;

using Epilogue = epilogue::collective::CollectiveBuilder<
    arch::ARCH, EpilogueClass, TileShape, ClusterShape, epilogue::collective::EpilogueTileAuto, Sum, Sum, void, cutlass::layout::RowMajor,
    out_align, OUT, cutlass::layout::RowMajor, out_align, epilogue::EPILOGUE>::CollectiveOp;
#ifdef MOST_STAGES
using Stages = cutlass::gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>;
#else
using Stages = cutlass::gemm::collective::StageCount<SPARSE ? 2 : 3>;
#endif
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    arch::ARCH, Class, Operand, cutlass::layout::RowMajor, align << SPARSE, Operand, cutlass::layout::ColumnMajor, align, Sum, TileShape, ClusterShape,
    Stages, cutlass::gemm::SCHEDULE>::CollectiveOp;
using Gemm = cutlass::gemm::kernel::GemmUniversal<Shape<int, int, int, int>, Mainloop, Epilogue>;

extern "C" __global__ __launch_bounds__(Gemm::MaxThreadsPerBlock, 1) void matmul(const __grid_constant__ Gemm::Params params) {
  extern __shared__ __align__(1024) char shared[];
  Gemm{}(params, shared);
}

int main() {
  Gemm::Arguments args{};
  args.mode = cutlass::gemm::GemmUniversalMode::kGemm;
  args.problem_shape = {M, N, K, 1};
  args.mainloop.ptr_A = capture::tensor<Value>("A", M, K >> SPARSE);
  args.mainloop.ptr_B = capture::tensor<Value>("B", N, K);
  args.epilogue.ptr_D = capture::tensor<OUT>("C", M, N, "row", "out");
  args.mainloop.dB = {K, _1{}, 0};
#if SPARSE
  using Sparse = Mainloop::SparseConfig;
  constexpr int chunk = Sparse::LogicalElemsAPerChunk{};
  args.mainloop.layout_a = Sparse::fill_layoutA(args.problem_shape);
  auto codes = args.mainloop.layout_e = Sparse::fill_layoutE(args.problem_shape);
  args.mainloop.ptr_E = capture::metadata<uint8_t>(M, K, chunk, [&](int row, int col) { return codes(row, col * chunk, 0) / chunk; });
#else
  args.mainloop.dA = args.mainloop.dB;
#endif
  args.epilogue.dD = {N, _1{}, 0};
#ifdef SCALED
  using Config = Mainloop::Sm1xxBlkScaledConfig;
  using Scale = TYPE::ScaleFactorType;
  auto scales = [](auto name, int rows, auto order) {
    return capture::ordered<Scale>(name, capture::type_name<Scale>, rows, K / Config::SFVecSize,
                                   [&](int row, int block) { return order(row, block * Config::SFVecSize, 0); });
  };
  args.mainloop.ptr_SFA = scales("SFA", M, args.mainloop.layout_SFA = Config::tile_atom_to_shape_SFA(args.problem_shape));
  args.mainloop.ptr_SFB = scales("SFB", N, args.mainloop.layout_SFB = Config::tile_atom_to_shape_SFB(args.problem_shape));
#endif
  args.hw_info.sm_count = 4;  // fewer than there are tiles, so that blocks take several
  args.hw_info.max_active_clusters = 4 / size(ClusterShape{});
  static Gemm::Params params = Gemm::to_underlying_arguments(args, nullptr);
  capture::launch(Gemm::get_grid_shape(params), Gemm::get_block_shape(), {CLUSTER_M, CLUSTER_N}, Gemm::SharedStorageSize, params);
}
