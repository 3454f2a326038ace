package ptxbuild_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Each of two blocks loads an 8x8 tile, transposes it with ldmatrix and stmatrix, takes the other block's, and stores that.
func tradeTransposedTiles() (device.Kernel, error) {
	const tileBytes = 8 * 8 * 2
	k := ptxbuild.New(ptx.SM90a).Kernel("trade")
	k.Block(32)
	k.Cluster(2)
	in, out := k.TensorMap("in"), k.TensorMap("out")
	loaded, transposed, traded := k.DynamicShared(tileBytes, 128), k.DynamicShared(tileBytes, 128), k.Shared("traded", tileBytes, 128)
	full, ready := k.Shared("full", 8, 8), k.Shared("ready", 8, 8)
	leader, top, other := k.Elect(), k.Mul(ptx.CtaidX, ptx.Imm(8)), k.Xor(ptx.CtaidX, ptx.Imm(1))
	k.If(leader, func() {
		k.MbarrierInit(full, 1)
		k.MbarrierInit(ready, 32)
		k.FenceMbarrierInit()
	})
	k.SyncCluster()
	k.If(leader, func() {
		k.MbarrierExpect(full, ptx.Imm(tileBytes))
		k.LoadTile(loaded, in, full, ptx.Imm(0), top)
	})
	k.MbarrierWait(full, ptx.Imm(0))
	row := k.And(ptx.Laneid, ptx.Imm(7))
	k.StoreMatrices(false, k.Index(transposed, row, 16), k.LoadMatrices(1, true, k.Index(loaded, row, 16))...)
	k.Fence(ptx.ScopeCluster)
	k.MbarrierArrivePeer(ready, other)
	k.MbarrierWait(ready, ptx.Imm(0))
	k.Fence(ptx.ScopeCluster)
	word := k.Load(ptx.SharedCluster, ptx.B32, k.Peer(k.Index(transposed, ptx.Laneid, 4), other))
	k.Store(ptx.Shared, k.Index(traded, ptx.Laneid, 4), word)
	k.FenceAsync()
	k.SyncCluster()
	k.If(leader, func() {
		k.StoreTile(out, traded, ptx.Imm(0), top)
		ptx.CpAsyncBulkCommitGroup{}.Emit(k)
		ptx.CpAsyncBulkWaitGroup{N: ptx.Imm(0)}.Emit(k)
	})
	return k.Build()
}

func TestTileMatrixAndClusterHelpers(t *testing.T) {
	kernel, err := tradeTransposedTiles()
	if err != nil {
		t.Fatal(err)
	}
	values, want := make([]uint16, 128), make([]uint16, 128)
	for i := range values {
		tile, row, column := i/64, i/8%8, i%8
		values[i], want[(1-tile)*64+column*8+row] = uint16(i), uint16(i)
	}
	gpu := sim.Config{}.Open()
	out := devicetest.Output[uint16](t, gpu, len(values))
	devicetest.Run(t, gpu, kernel, device.Dim3{X: 2}, tiles(devicetest.Upload(t, gpu, values)), tiles(out))
	if diff := cmp.Diff(want, devicetest.Download[uint16](t, out)); diff != "" {
		t.Error(diff)
	}
	testtool.MustAssemble(t, kernel.Code, "sm_90a")
}

func tiles(b device.Buffer) device.TensorMap {
	return device.TensorMap{Buffer: b, Element: dtype.U16, Dims: []int{8, 16}, Strides: []int{16}, Box: []int{8, 8}}
}
