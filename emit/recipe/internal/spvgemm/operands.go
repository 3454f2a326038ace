package spvgemm

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A Matrix is the operand of the workgroup's product in the batch. Rows and columns are u32, and vectors are aligned.
type Matrix interface {
	Load(row, column spirv.ID, n int) kernel.Value
	Store(row, column spirv.ID, v kernel.Value)
	// Row returns an OpenCL kernel's pointer to the bytes of a row.
	Row(row spirv.ID) spirv.ID
	// Stride returns the elements from one row to the next. It may be 0 if there is only one.
	Stride() spirv.ID
}

func (k *Kernel) index(id spirv.ID) kernel.Value { return k.Values.FromSPIRV(dtype.U32, id) }

// declareViews and viewArgs go together.
func (k *Kernel) declareViews() {
	c := k.config
	k.batch = k.index(k.Convert(k.Uint(32), k.Extract(k.Builtin(spirv.BuiltInWorkgroupId), 2)))
	matrix := func(name string, t dtype.Type) Matrix { return view{k, k.Values.Tensor(name, t, 3)} }
	number := func(name string, t dtype.Type) spirv.ID { return k.Values.Param(name, t).SPIRV()[0] }
	k.A, k.B, k.C, k.D = matrix("A", c.Types().A()), matrix("B", c.Type), matrix("C", c.Out), matrix("D", c.Out)
	k.M, k.N, k.K = number("M", dtype.U32), number("N", dtype.U32), number("K", dtype.U32)
	k.alpha, k.beta = number("alpha", dtype.F32), number("beta", dtype.F32)
	k.HasC = k.NotEqual(number("hasC", dtype.U32), k.U(0))
	if c.Type == dtype.Int4 {
		k.scales = k.Values.Tensor("ScaleB", c.Type.Scale(), 3)
	}
	if c.HasEpilogue() {
		k.product = k.Values.Param("firstProduct", dtype.U32).Add(k.batch)
		k.fused = c.Fused.Begin(k.Values)
	}
}

func viewArgs(p contract.Product, firstProduct int, c contract.GEMMConfig) []device.Arg {
	addend := p.D
	if p.C.IsSet() {
		addend = p.C
	}
	args := []device.Arg{
		kernel.View(stored(p.A, c.Form.TransposedA)), kernel.View(stored(p.B, c.Form.TransposedB)), kernel.View(addend), kernel.View(p.D),
		device.U32(uint32(p.Size.M)), device.U32(uint32(p.Size.N)), device.U32(uint32(p.Size.K)), device.F32(p.Alpha), device.F32(p.Beta), hasC(p),
	}
	if c.Type == dtype.Int4 {
		args = append(args, kernel.View(p.ScaleB))
	}
	if c.HasEpilogue() {
		args = append(args, device.U32(uint32(firstProduct)))
	}
	return append(args, p.Extra...)
}

func hasC(p contract.Product) device.Arg {
	if p.C.IsSet() {
		return device.U32(1)
	}
	return device.U32(0)
}

type view struct {
	k      *Kernel
	tensor kernel.Tensor
}

func (v view) row(row spirv.ID) kernel.Buffer { return v.tensor.Row(v.k.batch, v.k.index(row)) }

func (v view) Load(row, column spirv.ID, n int) kernel.Value {
	return v.row(row).LoadVector(v.k.index(column), n)
}

func (v view) Store(row, column spirv.ID, x kernel.Value) { v.row(row).Store(v.k.index(column), x) }
func (v view) Row(row spirv.ID) spirv.ID                  { return v.row(row).SPIRV() }
func (v view) Stride() spirv.ID                           { return v.tensor.Stride(-2).SPIRV()[0] }

// ScaleOfB returns the scale factor of an element of B, as an f32. They are read one by one, however they lie.
func (k *Kernel) ScaleOfB(row, column spirv.ID) kernel.Value {
	return k.scales.Load(k.batch, k.index(row), k.index(k.Div(column, k.U(k.config.Type.ScaleBlock())))).To(dtype.F32)
}

// declareDense and denseArgs go together. The parameters are the buffers A, B, C and D, then M, N and K as u32,
// and α as an f32 unless the GEMM is of integers. A kernel's C may be null; a shader has another u32 that is 1 if there is a C.
func (k *Kernel) declareDense() {
	c, u32 := k.config, k.Uint(32)
	number := func(typ spirv.ID) spirv.ID {
		if k.IsKernel() {
			return k.AddParam(typ)
		}
		return k.AddPushConstant(typ)()
	}
	var all [4]dense
	for i, t := range [...]dtype.Type{c.Type, c.Type, c.Out, c.Out} {
		all[i] = dense{k: k, t: t, binding: uint32(i), readOnly: i < 3, views: map[spirv.ID]spirv.ID{}}
		if k.IsKernel() {
			all[i].base = k.AddParam(k.Pointer(spirv.StorageClassCrossWorkgroup, k.Uint(uint32(t.Bits()))))
		}
	}
	k.M, k.N, k.K = number(u32), number(u32), number(u32)
	all[0].columns, all[1].columns, all[2].columns, all[3].columns = k.K, k.K, k.N, k.N
	k.A, k.B, k.C, k.D, k.beta = all[0], all[1], all[2], all[3], k.F32(1)
	if !c.Type.IsInteger() {
		k.alpha = number(k.Float(32))
	}
	if k.IsKernel() {
		k.HasC = k.NotEqual(spirv.OpConvertPtrToU{Type: k.Uint(64), Pointer: all[2].base}.Emit(k), k.U64(0))
	} else {
		k.HasC = k.NotEqual(number(u32), k.U(0))
	}
}

func denseArgs(p contract.Product, in dtype.Type, isShader bool) []device.Arg {
	args := []device.Arg{p.A.Buffer, p.B.Buffer, p.C.Buffer, p.D.Buffer, device.U32(uint32(p.Size.M)), device.U32(uint32(p.Size.N)), device.U32(uint32(p.Size.K))}
	if !in.IsInteger() {
		args = append(args, device.F32(p.Alpha))
	}
	if isShader {
		args = append(args, hasC(p))
	}
	return args
}

// A dense matrix is a bare pointer or binding.
type dense struct {
	k             *Kernel
	t             dtype.Type
	columns, base spirv.ID

	binding  uint32
	readOnly bool
	// views has a shader's variable for each type that the binding is accessed as.
	views map[spirv.ID]spirv.ID
}

// pointer returns one to n elements, as an integer or a vector of words.
func (d dense) pointer(row, column spirv.ID, n int) spirv.ID {
	k, bits := d.k, uint32(n*d.t.Bits())
	typ, index := k.Vector(k.Uint(min(bits, 32)), max(bits/32, 1)), k.Add(k.Mul(row, d.columns), column)
	if k.IsKernel() {
		return k.Bitcast(k.Pointer(spirv.StorageClassCrossWorkgroup, typ), k.Element(d.base, index))
	}
	if d.views[typ] == 0 {
		if d.views[typ] = k.StorageBuffer(0, d.binding, typ); d.readOnly {
			k.Decorate(d.views[typ], spirv.DecorationNonWritable.With())
		}
	}
	return k.Element(d.views[typ], k.Div(index, k.U(n)))
}

func (d dense) Load(row, column spirv.ID, n int) kernel.Value {
	pointer := d.pointer(row, column, n)
	if words := n * d.t.Bits() / 32; words > 0 {
		return d.k.Lanes(dtype.U32, d.k.Load(pointer), words).Bitcast(d.t)
	}
	return d.k.Values.FromSPIRV(d.t, d.k.Convert(d.k.Uint(32), d.k.Load(pointer)))
}

func (d dense) Store(row, column spirv.ID, v kernel.Value) {
	pointer := d.pointer(row, column, v.Len())
	d.k.Store(pointer, d.k.Words(v))
}

func (d dense) Row(row spirv.ID) spirv.ID {
	return d.k.Bitcast(d.k.Pointer(spirv.StorageClassCrossWorkgroup, d.k.Uint(8)), d.k.Element(d.base, d.k.Mul(row, d.columns)))
}

func (d dense) Stride() spirv.ID { return d.columns }

// Words returns the bits of a value as a u32, or a vector of them.
func (k *Kernel) Words(v kernel.Value) spirv.ID {
	words := v.Bitcast(dtype.U32).SPIRV()
	if len(words) == 1 {
		return words[0]
	}
	return k.Construct(k.Vector(k.Uint(32), uint32(len(words))), words...)
}

// Lanes returns a scalar or a vector of n numbers of 32 bits as a value.
func (k *Kernel) Lanes(t dtype.Type, vector spirv.ID, n int) kernel.Value {
	if n == 1 {
		return k.Values.FromSPIRV(t, vector)
	}
	lanes := make([]spirv.ID, n)
	for i := range lanes {
		lanes[i] = k.Extract(vector, uint32(i))
	}
	return k.Values.FromSPIRV(t, lanes...)
}
