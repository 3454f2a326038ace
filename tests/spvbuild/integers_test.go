package spvbuild_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A prober has a shader compute integers. What it makes with hidden, the driver cannot fold.
type prober struct {
	fn
	out, zero spirv.ID
	names     []string
	wanted    []int64
}

func probe(t *testing.T, build func(p *prober)) {
	p := &prober{fn: spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)}
	p.out, p.zero = p.StorageBuffer(0, 0, p.Int(64)), p.Load(p.Member(p.PushConstants(p.Uint(32)), 0))
	build(p)
	p.Return()
	d := drivers.Lavapipe(t)
	result := devicetest.Output[int64](t, d, len(p.wanted))
	devicetest.Run(t, d, device.Kernel{Code: finish(t, p.Builder, spvbuild.Vulkan1_3)}, device.Dim3{X: 1}, result, device.U32(0))
	for i, got := range devicetest.Download[int64](t, result) {
		if got != p.wanted[i] {
			t.Errorf("%s is %d, want %d", p.names[i], got, p.wanted[i])
		}
	}
}

func (p *prober) expect(name string, value spirv.ID, want int64) {
	p.Store(p.Element(p.out, p.U32(uint32(len(p.wanted)))), p.Convert(p.Int(64), value))
	p.names, p.wanted = append(p.names, name), append(p.wanted, want)
}

func (p *prober) known(typ spirv.ID, v int64) spirv.ID { return p.Constant(typ, float64(v)) }
func (p *prober) hidden(typ spirv.ID, v int64) spirv.ID {
	return p.Add(p.known(typ, v), p.Convert(typ, p.zero))
}

func TestForGoesTheWayOfItsStep(t *testing.T) {
	probe(t, func(p *prober) {
		u8, i8, u32, i32 := p.Uint(8), p.Int(8), p.Uint(32), p.Int(32)
		for _, c := range []struct {
			counter, stepType spirv.ID
			from, to, step    int64
		}{
			{i32, i32, 7, -1, -1}, {i32, i32, 0, 8, -1}, {i32, i32, 8, 0, 1}, {i32, i32, -5, 6, 5}, {u32, i32, 7, 0, -2},
			{u32, u32, 0, 4e9, 15e8}, {i32, i32, math.MaxInt32 - 9, math.MaxInt32, 4}, {i32, i32, math.MaxInt32, math.MinInt32, math.MinInt32},
			{u8, u8, 0, 255, 100}, {u8, u8, 3, 252, 4}, {u8, u8, 0, 253, 4}, {i8, i8, 100, -126, -3}, {i8, i8, 101, -127, -3},
		} {
			var want int64
			for i := c.from; c.step > 0 && i < c.to || c.step < 0 && i > c.to; i += c.step {
				want += i + 1<<40
			}
			for way, makers := range [][2]func(spirv.ID, int64) spirv.ID{{p.known, p.known}, {p.hidden, p.known}, {p.known, p.hidden}} {
				sum := p.Variable(p.Null(p.Int(64)))
				p.For(p.known(c.counter, c.from), makers[0](c.counter, c.to), makers[1](c.stepType, c.step), func(i spirv.ID) {
					p.Store(sum, p.Add(p.Load(sum), p.Add(p.Convert(p.Int(64), i), p.known(p.Int(64), 1<<40))))
				})
				p.expect(fmt.Sprintf("the sum from %d to %d by %d, in way %d,", c.from, c.to, c.step, way), p.Load(sum), want)
			}
		}
		rounds := p.Variable(p.U32(0))
		p.For(p.U32(0), p.U32(8), p.zero, func(spirv.ID) { p.Store(rounds, p.U32(1)); p.Break() })
		p.expect("the rounds of a computed step of 0", p.Load(rounds), 0)
	})
}

func TestIntegerOperatorsAreGos(t *testing.T) {
	probe(t, func(p *prober) {
		u32, i32 := p.Uint(32), p.Int(32)
		for _, value := range []func(spirv.ID, int64) spirv.ID{p.known, p.hidden} {
			for _, count := range []int64{0, 31, 32, 33, 200} {
				by := value(p.Uint(8), count)
				p.expect(fmt.Sprint("5 << ", count), p.Shl(p.hidden(u32, 5), by), int64(uint32(5)<<count))
				p.expect(fmt.Sprint("4e9 >> ", count), p.Shr(p.hidden(u32, 4e9), by), int64(uint32(4e9)>>count))
				p.expect(fmt.Sprint("-100 >> ", count), p.Shr(p.hidden(i32, -100), by), int64(-100)>>count)
			}
			for _, xy := range [][2]int64{{-7, 2}, {7, -2}, {-7, -2}} {
				p.expect(fmt.Sprint("the remainder of ", xy), p.Rem(p.hidden(i32, xy[0]), value(i32, xy[1])), xy[0]%xy[1])
			}
		}
		pair := p.Vector(u32, 2)
		shifted := p.Shl(p.Splat(pair, p.hidden(u32, 1)), p.Construct(pair, p.U32(4), p.U32(36)))
		p.expect("1 << 4 in a vector", p.Extract(shifted, 0), 16)
		p.expect("1 << 36 in a vector", p.Extract(shifted, 1), 0)
		p.expect("a u32 and a signed mask", p.And(p.hidden(u32, 4e9+5), p.I32(-16)), 4e9)
		p.expect("a signed mask and a u32", p.And(p.I32(-16), p.hidden(u32, 4e9+5)), 4e9)
	})
}

// Vulkan leaves OpSRem undefined for negative operands, though lavapipe gets it right.
func TestSignedRemAvoidsOpSRem(t *testing.T) {
	f := entryPoint(spvbuild.Vulkan1_3)
	f.Rem(f.I32(-7), f.I32(2))
	f.Return()
	if found := all[*spirv.OpSRem](decode(t, finish(t, f.Builder, spvbuild.Vulkan1_3))); found != nil {
		t.Error("the module has OpSRem")
	}
}

func TestUnsignedIndexes(t *testing.T) {
	probe(t, func(p *prober) {
		u32 := p.Uint(32)
		table := p.Workgroup(p.Array(u32, 256))
		p.Store(p.Element(table, p.U32(200)), p.U32(7))
		p.expect("a computed u8 index", p.Load(p.Element(table, p.hidden(p.Uint(8), 200))), 7)
		p.expect("a constant u8 index", p.Load(p.AccessChain(table, p.known(p.Uint(8), 200))), 7)
	})

	f := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)
	buffer := f.StorageBuffer(0, 0, f.Uint(32))
	first := f.Element(buffer, f.U32(0))
	f.Store(first, f.Load(f.Element(buffer, f.Convert(f.Uint(16), f.Load(first)))))
	f.Return()
	values := make([]uint32, 40001)
	values[0], values[40000] = 40000, 7
	d := drivers.Lavapipe(t)
	data := devicetest.Upload(t, d, values)
	devicetest.Run(t, d, device.Kernel{Code: finish(t, f.Builder, spvbuild.Vulkan1_3)}, device.Dim3{X: 1}, data)
	if got := devicetest.Download[uint32](t, data)[0]; got != 7 {
		t.Errorf("a u16 index reads %d, want 7", got)
	}
}

func TestEveryWorkgroupAccessIsMadeCoherent(t *testing.T) {
	f := entryPoint(spvbuild.Vulkan1_1)
	f.CooperativeMatrix(f.Float(32), 8, 8, spirv.CooperativeMatrixUseMatrixAKHR) // brings in the Vulkan memory model
	shared, own, aligned := f.Workgroup(f.Uint(32)), f.Variable(f.U32(1)), spirv.MemoryAccessArgs{Aligned: 4}
	spirv.OpStore{Pointer: shared, Object: spirv.OpLoad{Type: f.Uint(32), Pointer: shared, MemoryAccess: aligned}.Emit(f), MemoryAccess: aligned}.Emit(f)
	spirv.OpCopyMemory{Target: shared, Source: own}.Emit(f)
	spirv.OpCopyMemory{Target: own, Source: shared}.Emit(f)
	f.Return()
	m := decode(t, finish(t, f.Builder, spvbuild.Vulkan1_1))
	coherent := 0
	for _, in := range all[*spirv.OpLoad](m) {
		if in.Pointer == shared && in.MemoryAccess.MakePointerVisible != 0 {
			coherent++
		}
	}
	for _, in := range all[*spirv.OpStore](m) {
		if in.Pointer == shared && in.MemoryAccess.MakePointerAvailable != 0 {
			coherent++
		}
	}
	if coherent != 4 {
		t.Errorf("%d of the 4 accesses are coherent", coherent)
	}
}
