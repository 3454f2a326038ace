package sim_test

import (
	"cmp"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tests/sim/sweep"
)

// The references here compute exactly with math/big, and round by the definition. A nil *big.Float is a NaN.

// An encoding is a floating-point format.
type encoding struct {
	exponent, mantissa int
	largest            uint64 // the code of the largest finite value
	infinite, hasNaN   bool
	padding            int
}

var encodings = map[string]encoding{
	"f64": {11, 52, 0x7fefffffffffffff, true, true, 0}, "f32": {8, 23, 0x7f7fffff, true, true, 0}, "tf32": {8, 10, 0x3fbff, true, true, 13},
	"f16": {5, 10, 0x7bff, true, true, 0}, "bf16": {8, 7, 0x7f7f, true, true, 0},
	"e5m2": {5, 2, 0x7b, true, true, 0}, "e4m3": {4, 3, 0x7e, false, true, 0},
	"e3m2": {3, 2, 0x1f, false, false, 0}, "e2m3": {2, 3, 0x1f, false, false, 0}, "e2m1": {2, 1, 7, false, false, 0},
}

func encodingOf(t ptx.Type) encoding { return encodings[strings.Split(t.String(), "x")[0]] }

func (e encoding) sign() uint64 { return 1 << (e.exponent + e.mantissa) }

// leastUnit is the exponent of the least subnormal.
func (e encoding) leastUnit() int { return 2 - 1<<(e.exponent-1) - e.mantissa }

func exactly() *big.Float { return new(big.Float).SetPrec(4400) }

func (e encoding) decode(code uint64, flush bool) *big.Float {
	magnitude, x := code&(e.sign()-1), exactly()
	exponent, fraction := int(magnitude>>e.mantissa), magnitude&(1<<e.mantissa-1)
	switch {
	case e.infinite && magnitude == e.largest+1:
		x.SetInf(false)
	case magnitude > e.largest:
		return nil
	case exponent > 0:
		x.SetMantExp(x.SetUint64(1<<e.mantissa+fraction), e.leastUnit()+exponent-1)
	case !flush:
		x.SetMantExp(x.SetUint64(fraction), e.leastUnit())
	}
	if code&e.sign() != 0 {
		x.Neg(x)
	}
	return x
}

// rounded returns the magnitude of a finite x in whole units of 2^unit.
func rounded(x *big.Float, unit int, mode string) *big.Int {
	scaled := exactly().Abs(x)
	n, _ := scaled.SetMantExp(scaled, -unit).Int(nil)
	rest := scaled.Sub(scaled, exactly().SetInt(n))
	half := rest.Cmp(big.NewFloat(0.5))
	if rest.Sign() > 0 && (mode == "rn" && (half > 0 || half == 0 && n.Bit(0) == 1) || mode == "rna" && half >= 0 || outward(x, mode)) {
		n.Add(n, big.NewInt(1))
	}
	return n
}

func outward(x *big.Float, mode string) bool {
	return mode == "rp" && !x.Signbit() || mode == "rm" && x.Signbit()
}

func modeOf(c sweep.Case) string {
	if c.Has("rs") {
		return "rn" // of a value that stochastic has rounded already
	}
	return strings.TrimSuffix(cmp.Or(c.Modifier("rnd"), "rn"), "i")
}

// encode clamps, rounds and flushes as the case says.
func (e encoding) encode(c sweep.Case, x *big.Float, flush bool) uint64 {
	switch {
	case c.Has("sat") && x == nil, (c.Has("sat") || c.Has("relu")) && x != nil && x.Signbit():
		return 0
	case x == nil:
		return (e.sign() - 1) << e.padding
	case c.Has("sat") && x.Cmp(big.NewFloat(1)) > 0:
		x = big.NewFloat(1)
	}
	code, mode := e.largest+1, modeOf(c)
	if x.Sign() == 0 {
		code = 0
	} else if !x.IsInf() {
		unit := max(x.MantExp(nil)-1-e.mantissa, e.leastUnit())
		code = min(uint64(min(unit-e.leastUnit(), 1<<e.exponent))<<e.mantissa+rounded(x, unit, mode).Uint64(), code)
	}
	if c.Has("satfinite") || !x.IsInf() && !strings.HasPrefix(mode, "rn") && !outward(x, mode) {
		code = min(code, e.largest)
	}
	// Whether a result is flushed is decided with a bit more than a subnormal has.
	if flush && code <= 1<<e.mantissa && rounded(x, e.leastUnit()-1, mode).BitLen() <= e.mantissa+1 {
		code = 0
	}
	return (code + oneIf(x.Signbit())*e.sign()) << e.padding
}

// orNaN turns the panic by which math/big reports an invalid operation into a NaN.
func orNaN(compute func() *big.Float) *big.Float {
	defer func() {
		if r := recover(); r != nil {
			_ = r.(big.ErrNaN)
		}
	}()
	return compute()
}

func exactSum(c sweep.Case, a, b *big.Float) *big.Float {
	x := exactly().Add(a, b)
	if x.Sign() == 0 && a.Signbit() != b.Signbit() && c.Has("rm") {
		return big.NewFloat(math.Copysign(0, -1))
	}
	return x
}

func extremeReference(c sweep.Case, smallest bool, v []*big.Float) (best *big.Float) {
	for _, x := range v {
		if x == nil {
			if c.Has("NaN") {
				return nil
			}
			continue
		}
		if c.Has("abs") {
			x = exactly().Abs(x)
		}
		if best == nil || smallest == (x.Cmp(best) < 0 || x.Cmp(best) == 0 && x.Signbit()) {
			best = x
		}
	}
	return best
}

var approximations = map[ptx.Opcode]func(float64) float64{
	ptx.OpcodeSin: math.Sin, ptx.OpcodeCos: math.Cos, ptx.OpcodeTanh: math.Tanh,
	ptx.OpcodeLg2: func(x float64) float64 { return math.Log(x) / math.Ln2 },
	ptx.OpcodeEx2: func(x float64) float64 { return math.Pow(2, x) },
}

func floatReference(c sweep.Case, in []uint64) uint64 {
	e, flush, v := encodingOf(c.Inputs[len(in)-1]), c.Has("ftz"), make([]*big.Float, len(in))
	if c.Opcode == ptx.OpcodeRcpApproxFTZF64 || c.Opcode == ptx.OpcodeRsqrtApproxFTZF64 {
		in[0] &^= 0xffffffff
	}
	anyNaN := false
	for i, t := range c.Inputs {
		v[i] = encodingOf(t).decode(in[i], flush)
		anyNaN = anyNaN || v[i] == nil
	}
	switch {
	case c.Opcode == ptx.OpcodeCopysign:
		return in[0]&e.sign() + in[1]%e.sign()
	case c.Opcode == ptx.OpcodeTestp:
		magnitude := in[0] % e.sign()
		return oneIf(map[string]bool{
			"finite": magnitude <= e.largest, "infinite": magnitude == e.largest+1, "number": !anyNaN, "notanumber": anyNaN,
			"normal": magnitude == 0 || magnitude>>e.mantissa > 0 && magnitude <= e.largest, "subnormal": magnitude > 0 && magnitude>>e.mantissa == 0,
		}[c.Modifier("class")])
	case c.Opcode == ptx.OpcodeMin, c.Opcode == ptx.OpcodeMax:
		x := extremeReference(c, c.Opcode == ptx.OpcodeMin, v)
		if x != nil && c.Has("xorsign") && (in[0]^in[1])&e.sign() != 0 {
			x.Neg(x)
		}
		return e.encode(c, x, flush)
	case anyNaN:
		return e.encode(c, nil, flush)
	}
	return e.encode(c, orNaN(func() *big.Float { return exactResult(c, v) }), flush)
}

func exactResult(c sweep.Case, v []*big.Float) *big.Float {
	one, fine := big.NewFloat(1), new(big.Float).SetPrec(256) // a quotient or root of 53-bit numbers is never so near a tie
	switch c.Opcode {
	case ptx.OpcodeAdd:
		return exactSum(c, v[0], v[1])
	case ptx.OpcodeSub:
		return exactSum(c, v[0], v[1].Neg(v[1]))
	case ptx.OpcodeMul:
		return exactly().Mul(v[0], v[1])
	case ptx.OpcodeMad, ptx.OpcodeFma:
		return exactSum(c, exactly().Mul(v[0], v[1]), v[2])
	case ptx.OpcodeAbs:
		return v[0].Abs(v[0])
	case ptx.OpcodeNeg:
		return v[0].Neg(v[0])
	case ptx.OpcodeDiv:
		if c.Has("approx") && exactly().Abs(v[1]).Cmp(big.NewFloat(0x1p126)) > 0 {
			v[1].SetInf(v[1].Signbit())
		}
		return fine.Quo(v[0], v[1])
	case ptx.OpcodeRcp, ptx.OpcodeRcpApproxFTZF64:
		return fine.Quo(one, v[0])
	case ptx.OpcodeSqrt:
		return fine.Sqrt(v[0].SetPrec(256)).SetPrec(200) // Sqrt may miss an exact root in its last bit
	case ptx.OpcodeRsqrt, ptx.OpcodeRsqrtApproxFTZF64:
		return fine.Quo(one, fine.Sqrt(v[0].SetPrec(256)))
	}
	x, _ := v[0].Float64()
	return big.NewFloat(approximations[c.Opcode](x))
}

func scaleFactor(code uint64) *big.Float {
	if code == 0xff {
		return nil
	}
	return big.NewFloat(math.Ldexp(1, int(code)-127))
}

func conversionReference(c sweep.Case, in []uint64) (packed uint64) {
	from, to := c.Inputs[0], c.Results[0]
	if c.Has("rna") && encodingOf(from).decode(in[0], false) == nil {
		return (in[0]>>13 - oneIf(c.Has("satfinite"))) << 13
	}
	for i := range to.Lanes() {
		code := sweep.Element(from, in[0], i)
		if to.Lanes() > from.Lanes() {
			code = in[to.Lanes()-1-i]
		}
		var x *big.Float
		switch {
		case from == ptx.UE8M0x2:
			x = scaleFactor(code)
		case from == ptx.S2F6x2:
			x = big.NewFloat(float64(int8(code)) / 64)
		case from.Kind() == ptx.FloatKind:
			x = encodingOf(from).decode(code, c.Has("ftz") && from == ptx.F32 && to != ptx.F16)
		default:
			x = exactly().SetInt(whole(from, code))
		}
		if scale := scaleFactor(in[len(in)-1] >> (8 * i) & 0xff); c.Has("scaled::n2::ue8m0") {
			switch {
			case x == nil || scale == nil:
				x = nil
			case to == ptx.S2F6x2:
				x = exactly().Quo(x, scale)
			default:
				x = exactly().Mul(x, scale)
			}
		}
		if c.Has("rs") && x != nil && x.Sign() != 0 && !x.IsInf() {
			x = stochastic(to, x, in[to.Lanes()], i)
		}
		packed |= converted(c, x) << (i * widthOf(to))
	}
	return packed
}

// stochastic rounds the element at a place of the result with its random bits, which are listed from the lowest.
func stochastic(to ptx.Type, x *big.Float, random uint64, place int) *big.Float {
	count, position := 16, func(i int) int { return 16*place + i }
	switch {
	case to == ptx.F16x2:
		count = 13
	case to == ptx.E2M1x4:
		position = func(i int) int { i ^= place % 2 * 15; return i/8*16 + place/2*8 + i%8 }
	case to.Lanes() == 4:
		position = func(i int) int { return place/2*16 + (i ^ place%2*15) }
	}
	e := encodingOf(to)
	unit := max(x.MantExp(nil)-1-e.mantissa, e.leastUnit())
	n := rounded(x, unit-count, "rz").Uint64() + fromBits(count, func(i int) uint64 { return random >> position(i) & 1 })
	return big.NewFloat(math.Copysign(math.Ldexp(float64(n>>count), unit), float64(x.Sign())))
}

func converted(c sweep.Case, x *big.Float) uint64 {
	from, to := c.Inputs[0], c.Results[0]
	inUnits := func(unit int) *big.Int {
		n := twoTo(2000)
		if !x.IsInf() {
			n = rounded(x, unit, modeOf(c))
		}
		return n.Mul(n, big.NewInt(int64(x.Sign())))
	}
	switch {
	case to == ptx.UE8M0x2:
		return scaleCode(c, x)
	case to == ptx.S2F6x2 && x == nil:
		return 0x7f
	case to == ptx.S2F6x2:
		return uint64(uint8(max(clamped(inUnits(-6), 8, true).Int64(), -127*int64(oneIf(!c.Has("relu"))))))
	case to.Kind() == ptx.FloatKind:
		if strings.HasSuffix(c.Modifier("rnd"), "i") && x != nil && !x.IsInf() {
			magnitude := exactly().SetInt(rounded(x, 0, modeOf(c)))
			x = []*big.Float{magnitude, exactly().Neg(magnitude)}[oneIf(x.Signbit())]
		}
		return encodingOf(to).encode(c, x, c.Has("ftz") && to == ptx.F32)
	case x == nil:
		return oneIf(from == ptx.F64 || to.Bits() == 64) << (to.Bits() - 1)
	case from.Kind() == ptx.FloatKind || c.Has("sat"):
		return low64(clampedTo(to, inUnits(0)))
	}
	return low64(inUnits(0))
}

// scaleCode searches the powers of two of ue8m0 for the magnitude of x.
func scaleCode(c sweep.Case, x *big.Float) uint64 {
	if x == nil {
		return 0xff
	}
	magnitude, _ := exactly().Abs(x).Float64()
	for code := range 255 {
		if power := math.Ldexp(1, code-127); magnitude <= power || c.Has("rz") && (magnitude < 2*power || code == 254 && !x.IsInf()) {
			return uint64(code)
		}
	}
	return 0xff - oneIf(c.Has("satfinite"))
}

func orderHolds(comparison string, order int) bool {
	switch strings.TrimSuffix(comparison, "u") {
	case "eq":
		return order == 0
	case "ne":
		return order != 0
	case "lt", "lo":
		return order < 0
	case "le", "ls":
		return order <= 0
	case "gt", "hi":
		return order > 0
	case "ge", "hs":
		return order >= 0
	}
	return comparison == "num"
}

func comparisonReference(c sweep.Case, in []uint64) []uint64 {
	holds := func(comparison string, t ptx.Type, a, b uint64) bool {
		if t.Kind() != ptx.FloatKind {
			return orderHolds(comparison, whole(t, a).Cmp(whole(t, b)))
		}
		x, y := encodingOf(t).decode(a, c.Has("ftz")), encodingOf(t).decode(b, c.Has("ftz"))
		if x == nil || y == nil {
			return comparison == "nan" || strings.HasSuffix(comparison, "u")
		}
		return orderHolds(comparison, x.Cmp(y))
	}
	switch c.Opcode {
	case ptx.OpcodeSelp:
		return []uint64{in[1-in[2]]}
	case ptx.OpcodeSlct:
		return []uint64{in[1-oneIf(holds("ge", c.Inputs[2], in[2], 0))]}
	}
	t, to := c.Inputs[0], c.Results[0]
	first := holds(c.Modifier("cmp"), t, in[0], in[1])
	second := !first
	if t.Lanes() == 2 {
		second = holds(c.Modifier("cmp"), t, in[0]>>16, in[1]>>16)
	}
	p, q := withPredicate(c, first, in), withPredicate(c, second, in)
	if c.Opcode == ptx.OpcodeSetp {
		return []uint64{p, q}
	}
	truth := uint64(1)<<(32/t.Lanes()) - 1
	if to.Kind() == ptx.FloatKind {
		truth = encodingOf(to).encode(c, big.NewFloat(1), false)
	}
	return []uint64{p*truth + q*truth<<16*uint64(t.Lanes()-1)}
}

// Random values almost never show these.
func TestOneRoundingOnly(t *testing.T) {
	checkSnippets(t, []snippet{
		{name: "fma just above a tie", body: `fma.rn.f32 %v, 0f3F800800, 0f3F800800, 0f00000001;`, want: always(0x3f801001)},
		{name: "fma just below a tie", body: `fma.rn.f32 %v, 0f3F800001, 0f3FC00000, 0f80000001;`, want: always(0x3fc00001)},
		{name: "a long integer just above a tie", body: `cvt.rn.f32.u64 %v, 0x4000004000000001;`, want: always(0x5e800001)},
		// ptxas folds these two so.
		{name: "flushed, though it rounds to a normal", body: `mul.rn.ftz.f32 %v, 0f00800000, 0f3F7FFFFF;`, want: always(0)},
		{name: "tiny only before it is rounded", body: `mul.rn.ftz.f32 %v, 0f00800001, 0f3F7FFFFE;`, want: always(0x800000)},
		{name: "f64 to f16 just above a tie", body: `cvt.rn.f16.f64 %v, 0d3FF0020000000001;`, want: always(0x3c01)},
	})
}
