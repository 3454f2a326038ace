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
#ifdef SCALED
using Class = arch::OpClassBlockScaledTensorOp;
using Value = TYPE::DataType;
#else
using Class = arch::OpClassTensorOp;
using Value = TYPE;
#endif
constexpr int align = 128 / sizeof_bits_v<Value>, out_align = 128 / sizeof_bits_v<OUT>;

using Epilogue = epilogue::collective::CollectiveBuilder<
    arch::ARCH, Class, TileShape, ClusterShape, epilogue::collective::EpilogueTileAuto, float, float, void, cutlass::layout::RowMajor,
    out_align, OUT, cutlass::layout::RowMajor, out_align, epilogue::EPILOGUE>::CollectiveOp;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    arch::ARCH, Class, TYPE, cutlass::layout::RowMajor, align, TYPE, cutlass::layout::ColumnMajor, align, float, TileShape, ClusterShape,
    cutlass::gemm::collective::StageCount<3>, cutlass::gemm::SCHEDULE>::CollectiveOp;
using Gemm = cutlass::gemm::kernel::GemmUniversal<Shape<int, int, int, int>, Mainloop, Epilogue>;

extern "C" __global__ __launch_bounds__(Gemm::MaxThreadsPerBlock, 1) void matmul(const __grid_constant__ Gemm::Params params) {
  extern __shared__ __align__(1024) char shared[];
  Gemm{}(params, shared);
}

int main() {
  Gemm::Arguments args{cutlass::gemm::GemmUniversalMode::kGemm, {M, N, K, 1}};
  args.mainloop.ptr_A = capture::tensor<Value>("A", M, K);
  args.mainloop.ptr_B = capture::tensor<Value>("B", N, K);
  args.epilogue.ptr_D = capture::tensor<OUT>("C", M, N, "row", "out");
  args.mainloop.dA = args.mainloop.dB = {K, _1{}, 0};
  args.epilogue.dD = {N, _1{}, 0};
#ifdef SCALED
  using Config = Mainloop::Sm1xxBlkScaledConfig;
  args.mainloop.ptr_SFA = capture::tensor<TYPE::ScaleFactorType>("SFA", M, K / Config::SFVecSize, "scale");
  args.mainloop.ptr_SFB = capture::tensor<TYPE::ScaleFactorType>("SFB", N, K / Config::SFVecSize, "scale");
  args.mainloop.layout_SFA = Config::tile_atom_to_shape_SFA(args.problem_shape);
  args.mainloop.layout_SFB = Config::tile_atom_to_shape_SFB(args.problem_shape);
#endif
  args.hw_info.sm_count = 4;  // fewer than there are tiles, so that blocks take several
  args.hw_info.max_active_clusters = 4 / size(ClusterShape{});
  static Gemm::Params params = Gemm::to_underlying_arguments(args, nullptr);
  capture::launch(Gemm::get_grid_shape(params), Gemm::get_block_shape(), {CLUSTER_M, CLUSTER_N}, Gemm::SharedStorageSize, params);
}
