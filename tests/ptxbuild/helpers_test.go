// Package ptxbuild_test has ptxas and the simulator judge what package ptxbuild writes.
package ptxbuild_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// site is where a helper is tried: a kernel, a type, and memory to take values from and keep them in.
type site struct {
	*ptxbuild.Function
	t              ptx.Type
	global, shared ptx.Operand
}

func (s site) of(t ptx.Type) ptx.Operand {
	if t == ptx.Pred {
		return s.Compare(ptx.CmpEQ, s.of(ptx.U32), ptx.Imm(1))
	}
	return s.Load(ptx.Global, t, s.global)
}

func (s site) x() ptx.Operand { return s.of(s.t) }

// keep stores results, so that ptxas must compile what made them.
func (s site) keep(values ...ptx.Operand) {
	for _, value := range values {
		if value.Type() == ptx.Pred {
			value = s.Convert(ptx.U32, value)
		}
		s.Store(ptx.Global, s.global, value)
	}
}

func allTypes() (types []ptx.Type) {
	for t := ptx.Type(1); t.Kind() != 0; t++ {
		if t.Register() != 0 {
			types = append(types, t)
		}
	}
	return types
}

type trial struct {
	helpers string // those that it calls, the first naming it
	must    string // types that it must take on the newest target
	try     func(s site)
}

const (
	integers = "u16 u32 u64 s16 s32 s64"
	narrow   = "f16 bf16 f16x2 bf16x2 e4m3"
	numbers  = integers + " f32 f64 " + narrow
	anything = numbers + " u8 s8 b32 b64 b128 e2m1x2"
)

// trials calls every helper. Those that take no type are tried with u32 alone.
func trials() []trial {
	type op = ptx.Operand
	type fn = *ptxbuild.Function
	var all []trial
	add := func(helpers, must string, try func(s site)) { all = append(all, trial{helpers, must, try}) }
	unary := func(name, must string, helper func(fn, op) op) {
		add(name, must, func(s site) { s.keep(helper(s.Function, s.x())) })
	}
	binary := func(name, must string, helper func(fn, op, op) op) {
		add(name, must, func(s site) { s.keep(helper(s.Function, s.x(), s.x()), helper(s.Function, ptx.Imm(1), s.x())) })
	}
	untyped := func(helpers string, try func(s site)) {
		add(helpers, "u32", func(s site) {
			if try(s); s.t != ptx.U32 {
				s.Fail(fmt.Errorf("takes no type"))
			}
		})
	}
	for name, helper := range map[string]func(fn, op, op) op{"Add": fn.Add, "Sub": fn.Sub, "Mul": fn.Mul, "Div": fn.Div, "Min": fn.Min, "Max": fn.Max} {
		binary(name, numbers, helper)
	}
	for name, helper := range map[string]func(fn, op, op) op{"Rem": fn.Rem, "MulHi": fn.MulHi, "And": fn.And, "Or": fn.Or, "Xor": fn.Xor} {
		binary(name, integers, helper)
	}
	for name, helper := range map[string]func(fn, op) op{
		"Sqrt": fn.Sqrt, "Rcp": fn.Rcp, "Rsqrt": fn.Rsqrt, "Exp": fn.Exp, "Exp2": fn.Exp2,
		"Log": fn.Log, "Log2": fn.Log2, "Sin": fn.Sin, "Cos": fn.Cos, "Tanh": fn.Tanh,
	} {
		unary(name, "f32 "+narrow, helper)
	}
	for name, helper := range map[string]func(fn, op) op{"Floor": fn.Floor, "Ceil": fn.Ceil, "Trunc": fn.Trunc, "RoundToEven": fn.RoundToEven} {
		unary(name, "f32 f64", helper)
	}
	unary("WarpScan", "u32 s32 f32", fn.WarpScan)
	for name, helper := range map[string]func(fn, op) op{"ReverseBits": fn.ReverseBits, "OnesCount": fn.OnesCount, "LeadingZeros": fn.LeadingZeros} {
		unary(name, "u32 s64 b32", helper)
	}
	unary("Neg", numbers, fn.Neg)
	unary("Abs", "s16 s32 s64 f32 f64 "+narrow, fn.Abs)
	unary("Not", integers+" pred", fn.Not)
	binary("MulWide", "u16 s16 u32 s32", fn.MulWide)
	add("Mad", numbers, func(s site) { s.keep(s.Mad(s.x(), ptx.Imm(2), s.x())) })
	add("MadHi", integers, func(s site) { s.keep(s.MadHi(s.x(), s.x(), ptx.Imm(1))) })
	add("MadWide", "u16 s16 u32 s32", func(s site) { s.keep(s.MadWide(s.x(), s.x(), s.MulWide(s.x(), s.x()))) })
	add("Dot4", "u32 s32 u8x4 s8x4", func(s site) { s.keep(s.Dot4(s.x(), s.of(ptx.S8x4), ptx.Imm(0))) })
	add("Dot2", "u32 s32 u16x2 s16x2", func(s site) { s.keep(s.Dot2(ptx.ModeHi, s.x(), s.of(ptx.U8x4), ptx.Imm(0))) })
	add("Shl Shr", integers, func(s site) { s.keep(s.Shl(s.x(), ptx.TidX), s.Shr(s.x(), ptx.Imm(3))) })
	add("ExtractBits InsertBits", "u32 s32 u64 s64", func(s site) {
		s.keep(s.ExtractBits(s.x(), ptx.TidX, ptx.Imm(3)), s.InsertBits(s.x(), s.x(), ptx.Imm(4), ptx.TidX))
	})
	add("Compare", integers+" f32 f64 f16 bf16 e4m3", func(s site) { s.keep(s.Compare(ptx.CmpLT, s.x(), ptx.Imm(1))) })
	add("Select", anything+" pred", func(s site) { s.keep(s.Select(s.of(ptx.Pred).Not(), s.x(), s.x())) })
	add("Var Assign", numbers+" u8 pred tf32 ue8m0 s8x4", func(s site) {
		v := s.Var(s.t, ptx.Imm(1))
		s.If(s.of(ptx.Pred), func() { s.Assign(v, s.x()) })
		s.keep(v)
	})
	add("Bitcast", "b32 u32 f32 f16x2 e4m3x4", func(s site) { s.keep(s.Bitcast(s.t, s.Bitcast(ptx.S32, s.x()))) })
	add("Pack Unpack", "f16x2 bf16x2 f32x2 u8x4 s16x2 e4m3x2 e5m2x4 e2m1x2 e3m2x2", func(s site) {
		s.keep(s.Pack(s.t, s.Unpack(s.x())...), s.Pack(s.t, slices.Repeat([]op{s.of(ptx.F32)}, s.t.Lanes())...))
	})
	add("Load Store Index Generic Local AddressOf", anything, func(s site) {
		local := s.Local("local_"+s.t.String(), 64, 16)
		s.Store(ptx.Local, s.Index(local, ptx.TidX, 16), s.x())
		s.Store(0, s.Generic(ptx.Shared, s.shared), s.Load(ptx.Local, s.t, local.Offset(16)))
		s.keep(s.Load(ptx.Shared, s.t, s.Index(s.shared, ptx.Imm(2), 16)))
	})
	add("Index", integers+" u8 s8", func(s site) { s.keep(s.Index(s.global, s.x(), 12), s.Index(s.shared, s.x(), -4)) })
	for _, n := range []int{2, 4, 8} {
		add("LoadVector", "u32 f32 f16x2", func(s site) { s.Store(ptx.Global, s.global.Offset(64), s.LoadVector(ptx.Global, s.t, n, s.global)...) })
	}
	for op, must := range map[ptx.Op]string{
		ptx.OpAdd: "u32 s32 u64 s64 f32 f64 f16 bf16x2", ptx.OpMin: "u32 s64", ptx.OpMax: "s32 u64",
		ptx.OpAnd: "u32 s64", ptx.OpOr: "b32", ptx.OpXor: "u64", ptx.OpInc: "u32", ptx.OpDec: "u32",
	} {
		add("Atomic Reduce", must, func(s site) {
			s.keep(s.Atomic(op, ptx.Shared, s.shared, s.x()))
			s.Reduce(op, ptx.Global, s.global, s.x())
		})
	}
	add("Atomic", "u32 f32 f64 b128", func(s site) { s.keep(s.Atomic(ptx.OpExch, ptx.Global, s.global, s.x())) })
	add("CompareAndSwap", "u16 f16 s32 f32 f64 b128", func(s site) { s.keep(s.CompareAndSwap(ptx.Global, s.global, s.x(), s.x())) })
	add("Shuffle", anything+" pred", func(s site) { s.keep(s.Shuffle(ptx.ShuffleUp, s.x(), ptx.Imm(1))) })
	for op, must := range map[ptx.Op]string{ptx.OpAdd: numbers, ptx.OpMax: numbers, ptx.OpXor: integers} {
		add("WarpReduce LanesReduce", must, func(s site) { s.keep(s.WarpReduce(op, s.x()), s.LanesReduce(op, s.x(), 4)) })
	}
	add("FlushDenormals", "u32 f32 f64 f16", func(s site) { s.FlushDenormals(); s.keep(s.Min(s.x(), s.Mul(s.x(), s.x()))) })
	add("Sample", "f32 f16 s32 u32", func(s site) {
		texture, f, i := s.of(ptx.U64), s.of(ptx.F32), s.of(ptx.S32)
		s.keep(slices.Concat(s.Sample(s.t, texture, i), s.Sample(s.t, texture, f, ptx.Imm(1)), s.Sample(s.t, texture, f, f, f))...)
	})
	add("SurfaceLoad SurfaceStore", "u8 f16 f32 u32 f64", func(s site) {
		surface := s.of(ptx.U64)
		s.SurfaceStore(surface, s.SurfaceLoad(s.t, surface, ptx.TidX), ptx.TidX, ptx.TidY, ptx.Imm(0))
	})
	add("Call Param Return", anything, func(s site) {
		callee := s.Module().Func("identity_"+s.t.String(), s.t)
		callee.Return(callee.Param("x", s.t))
		s.keep(s.Call(callee, s.x()))
	})
	add("Param", anything, func(s site) { s.keep(s.Param("p_"+s.t.String(), s.t)) })
	add("For Break Continue IfElse", integers, func(s site) {
		for _, how := range []ptxbuild.Unrolling{ptxbuild.NoUnroll(), ptxbuild.PragmaUnroll(4), ptxbuild.Unroll(3)} {
			s.For(s.x(), s.x(), ptx.Imm(-2), func(i op) {
				s.keep(i)
				s.IfElse(s.of(ptx.Pred), s.Break, s.Continue)
			}, how)
		}
	})
	add("Printf", integers+" u8 s8 f16 bf16 f32 f64 pred", func(s site) {
		verb := map[bool]string{true: "%lld", false: "%d"}[s.t.Bits() == 64]
		if s.t.Kind() == ptx.FloatKind {
			verb = "%8.3f"
		}
		s.Guarded(s.of(ptx.Pred), func() { s.Printf("größe \"100%%\" "+verb+"\n", s.x()) })
	})
	untyped("Inline Reg Regs", func(s site) {
		d := s.Reg(ptx.U32)
		s.Inline(".reg .pred p; again: setp.eq.u32 p, %1, 0; @p bra again; add.u32 %0, %1, 1;", d, s.of(ptx.U32))
		s.keep(d)
	})
	untyped("While Guarded When Label Place Branch BranchIf If Comment GlobalID", func(s site) {
		s.Comment("*/ größe\n.entry \x00 \"")
		end := s.Label()
		s.While(func() op { return s.of(ptx.Pred) }, func() {
			s.Guarded(s.of(ptx.Pred), func() { s.Guarded(s.of(ptx.Pred).Not(), func() { s.keep(s.GlobalID(ptxbuild.Z)) }) })
			ptx.Trap{}.Emit(s.When(s.of(ptx.Pred)))
			s.BranchIf(s.of(ptx.Pred), end)
		}, ptxbuild.Unroll(2))
		s.Branch(end)
		s.Place(end)
	})
	untyped("Vote Elect SyncWarp", func(s site) {
		s.keep(s.Vote(ptx.VoteModeAll, s.Elect().Not()), s.Vote(ptx.VoteModeBallot, s.of(ptx.Pred)))
		s.SyncWarp()
	})
	untyped("SyncBlock SyncThreads ArriveThreads", func(s site) { s.SyncBlock(); s.SyncThreads(ptx.Imm(1), 64); s.ArriveThreads(ptx.Imm(2), 64) })
	untyped("AdmitNext AwaitPrevious", func(s site) { s.AdmitNext(); s.AwaitPrevious() })
	untyped("CachePolicy LoadCached StoreCached", func(s site) {
		policy := s.CachePolicy(ptx.L2EvictFirst)
		s.StoreCached(policy, s.global.Offset(64), s.LoadCached(policy, ptx.E4M3, 16, s.global)...)
	})
	untyped("StorePeer MulticastTile", func(s site) {
		s.StorePeer(s.shared, s.shared.Offset(8), ptx.Imm(1), s.of(ptx.F32))
		if s.Target() == ptx.SM90a {
			s.MulticastTile(ptx.Imm(3), s.shared, s.TensorMap("map"), s.shared.Offset(8), ptx.Imm(0))
		}
	})
	untyped("Fence", func(s site) { s.Fence(ptx.ScopeGPU) })
	untyped("Block BlockReduce MinBlocks Shared DynamicShared Pointer", func(s site) {
		s.Block(96)
		s.MinBlocks(2)
		s.keep(s.DynamicShared(100_000, 16), s.BlockReduce(ptx.OpAdd, s.of(ptx.F16)))
	})
	untyped("BlockScan", func(s site) { s.Block(96); s.keep(s.BlockScan(s.of(ptx.U32))) })
	untyped("LateParam InScope", func(s site) {
		if late := s.LateParam("late", ptx.U32)(); s.InScope(late) {
			s.keep(late)
		}
	})
	untyped("MaxThreads MaxRegisters", func(s site) { s.MaxThreads(128); s.MaxRegisters(64) })
	untyped("Cluster SyncCluster Peer MbarrierArrivePeer FenceMbarrierInit FenceAsync", func(s site) {
		s.Cluster(2)
		s.FenceMbarrierInit()
		s.FenceAsync()
		s.SyncCluster()
		s.MbarrierArrivePeer(s.shared, ptx.Imm(1))
		s.keep(s.Load(ptx.SharedCluster, ptx.U32, s.Peer(s.shared.Offset(8), ptx.TidX)))
	})
	untyped("MbarrierInit MbarrierArrive MbarrierWait", func(s site) {
		s.MbarrierInit(s.shared, 32)
		s.MbarrierArrive(s.shared)
		s.MbarrierWait(s.shared, ptx.Imm(0))
	})
	untyped("CopyAsync CommitCopies WaitCopies", func(s site) {
		s.CopyAsync(s.shared, s.global, 16, s.of(ptx.U32))
		s.CopyAsync(s.shared, s.global, 4, op{})
		s.CommitCopies()
		s.WaitCopies(0)
	})
	untyped("LoadTile StoreTile TensorMap MbarrierExpect", func(s site) {
		tensor := s.TensorMap("tensor")
		s.MbarrierExpect(s.shared, ptx.Imm(128))
		s.LoadTile(s.shared.Offset(128), tensor, s.shared, ptx.CtaidX, ptx.Imm(0))
		s.StoreTile(tensor, s.shared.Offset(128), ptx.CtaidX, ptx.Imm(0))
	})
	untyped("LoadMatrices", func(s site) { s.keep(s.LoadMatrices(4, true, s.shared)...) })
	untyped("StoreMatrices", func(s site) { s.StoreMatrices(false, s.shared, s.of(ptx.F16x2), s.of(ptx.BF16x2)) })
	var scalarNames string
	for _, t := range scalars {
		scalarNames += " " + t.String()
	}
	for _, to := range allTypes() {
		must := ""
		if slices.Contains(scalars, to) {
			must = scalarNames
		}
		add("Convert", must, func(s site) { s.keep(s.Convert(to, s.x())) })
	}
	return all
}

// scalars are the types between any two of which Convert works.
var scalars = []ptx.Type{
	ptx.Pred, ptx.U8, ptx.U16, ptx.U32, ptx.U64, ptx.S8, ptx.S16, ptx.S32, ptx.S64, ptx.F16, ptx.BF16, ptx.TF32, ptx.F32, ptx.F64,
	ptx.E4M3, ptx.E5M2, ptx.E3M2, ptx.E2M3, ptx.E2M1, ptx.UE8M0, ptx.UE4M3,
}

func newSite(m *ptxbuild.Module, name string) site {
	k := m.Kernel(name)
	return site{Function: k, global: k.Pointer("global"), shared: k.Shared("shared", 1024, 128)}
}

func TestEveryHelperWithEveryTypeAssemblesOrIsRefused(t *testing.T) {
	for target, arch := range map[ptx.Target]string{ptx.SM35: "sm_75", ptx.SM75: "sm_75", ptx.SM90a: "sm_90a", ptx.SM121a: "sm_121a"} {
		t.Run(target.String(), func(t *testing.T) {
			t.Parallel()
			all := ptxbuild.New(target)
			taken, refused := 0, 0
			for i, trial := range trials() {
				var together site
				for _, typ := range allTypes() {
					alone := newSite(ptxbuild.New(target), "alone")
					alone.t = typ
					trial.try(alone)
					if _, err := alone.Module().Text(); err != nil {
						if refused++; target == ptx.SM121a && slices.Contains(strings.Fields(trial.must), typ.String()) {
							t.Errorf("%s refuses .%v: %v", trial.helpers, typ, err)
						}
						continue
					}
					if taken++; together.Function == nil {
						together = newSite(all, fmt.Sprintf("%s_%d", strings.Fields(trial.helpers)[0], i))
					}
					together.t = typ
					trial.try(together)
				}
			}
			text, err := all.Text()
			if err != nil {
				t.Fatal(err)
			}
			if _, report, err := testtool.Ptxas(t, text, arch, "-O1"); err != nil {
				t.Errorf("ptxas: %v\n%s", err, quoteLines(report, text))
			}
			t.Logf("%d calls assembled, %d refused", taken, refused)
		})
	}
}

// quoteLines adds to each message of ptxas the line that it is about.
func quoteLines(report string, text []byte) string {
	lines := strings.Split(string(text), "\n")
	var quoted strings.Builder
	for message := range strings.Lines(report) {
		var n int
		_, rest, _ := strings.Cut(message, ", line ")
		if _, err := fmt.Sscanf(rest, "%d", &n); err == nil {
			message = strings.TrimSpace(rest) + lines[n-1] + "\n"
		}
		quoted.WriteString(message)
	}
	return quoted.String()
}

func TestTrialsCallEveryHelper(t *testing.T) {
	tried := strings.Fields("Build Fail Helper Module Schedule Stream Target")
	for _, trial := range trials() {
		tried = append(tried, strings.Fields(trial.helpers)...)
	}
	for method := range reflect.TypeFor[*ptxbuild.Function]().Methods() {
		if !slices.Contains(tried, method.Name) {
			t.Errorf("no trial calls %s", method.Name)
		}
	}
}
