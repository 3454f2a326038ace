// CUTLASS's forward convolution, which loads and stores with TMA's im2col modes. The macros give the sizes, outermost first.
#include <cutlass/cutlass.h>
#include <cutlass/kernel_hardware_info.h>

#include <cute/tensor.hpp>

#include <cutlass/conv/collective/collective_builder.hpp>
#include <cutlass/conv/kernel/conv_universal.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>

#include "capture.hpp"
#include "macros.h"  // written by make_cute.py

using namespace cute;
using namespace cutlass;

constexpr int images = 3, channels = 96, filters = 80;
constexpr auto direction = conv::Operator::kFprop;
using TileShape = Shape<_64, _64, Shape<_64>>;
using ClusterShape = Shape<_1, _1, _1>;
using Order = std::tuple_element_t<RANK - 1, std::tuple<cutlass::layout::TensorNWC, cutlass::layout::TensorNHWC, cutlass::layout::TensorNDHWC>>;
using Schedule = std::conditional_t<std::is_same_v<arch::ARCH, arch::Sm90>, epilogue::TmaWarpSpecialized, epilogue::TmaWarpSpecialized1Sm>;

using Epilogue = epilogue::collective::CollectiveBuilder<arch::ARCH, arch::OpClassTensorOp, TileShape, ClusterShape, epilogue::collective::EpilogueTileAuto,
                                                         float, float, void, Order, 4, float, Order, 4, Schedule>::CollectiveOp;
using Mainloop = conv::collective::CollectiveBuilder<arch::ARCH, arch::OpClassTensorOp, direction, half_t, Order, 8, half_t, Order, 8, float, TileShape,
                                                     ClusterShape, conv::collective::StageCount<3>, conv::SCHEDULE>::CollectiveOp;
using Problem = conv::ConvProblemShape<direction, RANK>;
using Conv = conv::kernel::ConvUniversal<Problem, Mainloop, Epilogue>;

extern "C" __global__ __launch_bounds__(Conv::MaxThreadsPerBlock, 1) void convolve(const __grid_constant__ Conv::Params params) {
  extern __shared__ __align__(1024) char shared[];
  Conv{}(params, shared);
}

int main() {
  Problem problem(conv::Mode::kCrossCorrelation, {images, IMAGE, channels}, {filters, FILTER, channels}, {PAD}, {PAD}, {STRIDE}, {DILATION}, 1);
  auto list = [](std::vector<int> v) { return capture::numbers(v.data(), v.size()); };
  capture::more = "\"window\":{\"image\":" + list({IMAGE}) + ",\"filter\":" + list({FILTER}) + ",\"pad\":" + list({PAD}) +
                  ",\"stride\":" + list({STRIDE}) + ",\"dilation\":" + list({DILATION}) + "},";
  Conv::Arguments args{};
  args.problem_shape = problem;
  args.mainloop.ptr_A = capture::tensor<half_t>("A", problem.size_A() / channels, channels);
  args.mainloop.ptr_B = capture::tensor<half_t>("B", filters, problem.size_B() / filters);
  args.epilogue.ptr_D = capture::tensor<float>("C", problem.size_C() / filters, filters, "row", "out");
  for_each(make_seq<RANK + 1>{}, [&](auto i) { get<0, i>(args.epilogue.dD) = problem.stride_C[RANK - i]; });
  args.hw_info.sm_count = 4;
  static Conv::Params params = Conv::to_underlying_arguments(args, nullptr);
  capture::launch(Conv::get_grid_shape(params), Conv::get_block_shape(), 1, Conv::SharedStorageSize, params);
}
