package sim_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/tests/sim/kernels"
)

func committed(t testing.TB) []kernels.Kernel {
	t.Helper()
	all, err := kernels.All()
	if err != nil || len(all) == 0 {
		t.Fatalf("%d kernels, %v", len(all), err)
	}
	return all
}

func named(t testing.TB, name string) kernels.Kernel {
	t.Helper()
	all := committed(t)
	i := slices.IndexFunc(all, func(k kernels.Kernel) bool { return k.Name == name })
	if i < 0 {
		t.Fatalf("no kernel is named %s", name)
	}
	return all[i]
}

func simulate(t testing.TB, k kernels.Kernel) ([]float32, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	return k.Run(ctx, sim.Config{}.Open())
}

// trueReports has the compiled kernels that are at fault.
var trueReports = map[string]struct {
	fault        sim.Fault
	inSomeOrders bool
}{
	// Triton gives it 128 KiB of shared memory, and sm_120 has 99.
	"triton_sm120_gemm_persistent_specialised": {sim.TargetLimit, false},
	// In cg::reduce over two warps, lane 0 acquires the other warp's sum, and then lane 1 reads it with only a shuffle between.
	"cuda_sm90_tiled_softmax": {sim.Race, true},
}

// checkAll runs each kernel in the usual order, or with a seed of its own.
func checkAll(t *testing.T, all []kernels.Kernel, seeded bool) {
	for i, k := range all {
		t.Run(k.Name, func(t *testing.T) {
			var config sim.Config
			if seeded {
				config.Seed = uint64(i + 1)
			}
			if known, faulty := trueReports[k.Name]; faulty {
				if _, err := k.Run(t.Context(), config.Open()); !errors.Is(err, known.fault) && (err != nil || !known.inSomeOrders) {
					t.Errorf("got %v, want %v", err, known.fault)
				}
				config.Ignore = []sim.Fault{known.fault}
			}
			result, err := k.Run(t.Context(), config.Open())
			if err == nil {
				err = k.Check(result)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func large(k kernels.Kernel) bool { return k.Tensors[0].Rows*k.Tensors[0].Cols > 50000 }

func TestCompiledKernels(t *testing.T) {
	checkAll(t, slices.DeleteFunc(committed(t), func(k kernels.Kernel) bool { return testing.Short() && large(k) }), false)
}

func TestCompiledKernelsInAnotherOrder(t *testing.T) {
	checkAll(t, slices.DeleteFunc(committed(t), func(k kernels.Kernel) bool { return testing.Short() && large(k) }), true)
}

// TestMoreKernels runs those that make sim-wide compiles.
func TestMoreKernels(t *testing.T) {
	all, err := kernels.Read(os.DirFS(testtool.OptionalDir(t, "GPUISA_SIM_KERNELS")))
	if err != nil || len(all) == 0 {
		t.Fatalf("%d kernels, %v", len(all), err)
	}
	checkAll(t, all, false)
	t.Run("in another order", func(t *testing.T) { checkAll(t, all, true) })
}

// poll matches an mbarrier wait. Deleting one sets its predicate, so that its loop ends.
var poll = regexp.MustCompile(`mbarrier\.try_wait\S* (\S+),.*`)

func statements(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(@\S+ )?(` + pattern + `)[^;]*;`)
}

// without returns the kernel with the statements that match a pattern deleted: all of them, or else the nth.
func without(t *testing.T, k kernels.Kernel, pattern string, nth int) kernels.Kernel {
	t.Helper()
	seen, deleted := 0, 0
	k.PTX = statements(pattern).ReplaceAllFunc(k.PTX, func(statement []byte) []byte {
		if seen++; nth != every && seen != nth {
			return statement
		}
		deleted++
		if poll.Match(statement) {
			return poll.ReplaceAll(statement, []byte("mov.pred $1, 1;"))
		}
		return bytes.Repeat([]byte("\n"), bytes.Count(statement, []byte("\n")))
	})
	if deleted == 0 {
		t.Fatalf("%s has %d statements like %s", k.Name, seen, pattern)
	}
	return k
}

const every = 0

func TestDeletingANeededStatementIsReported(t *testing.T) {
	for _, c := range []struct {
		kernel, pattern string
		nth             int
		want            sim.Fault
	}{
		{"triton_sm80_mma_f16", "cp.async.wait_group", every, sim.MissingWait},
		{"triton_sm80_mma_f16", "cp.async.commit_group", every, sim.MissingWait},
		{"triton_sm80_softmax", "bar.sync", 1, sim.Race},
		{"triton_sm90_wgmma_bf16", "wgmma.wait_group", every, sim.MissingWait},
		{"triton_sm90_wgmma_bf16", "wgmma.commit_group", every, sim.MissingWait},
		{"triton_sm90_wgmma_bf16", "wgmma.fence", every, sim.MissingFence},
		{"triton_sm90_wgmma_bf16", "cp.async.wait_group", every, sim.MissingWait},
		{"triton_sm90_wgmma_bf16_tma", "mbarrier.try_wait", every, sim.MissingWait},
		{"triton_sm90_wgmma_bf16_tma", "mbarrier.arrive", every, sim.Deadlock},
		{"cute_sm90_wgmma_e4m3_plain", "bar.sync", 1, sim.Race},
		{"cute_sm90_wgmma_e4m3_plain", "wgmma.wait_group", every, sim.MissingWait},
		{"cutlass_sm90_bf16_multicast", "cp.async.bulk.wait_group", every, sim.MissingWait},
		{"cutlass_sm90_bf16_multicast", "wgmma.wait_group", 1, sim.MissingWait},
		{"cutlass_sm90_bf16_multicast", `mbarrier.arrive.shared::cluster`, every, sim.Deadlock},
		{"triton_sm100_tcgen05_e4m3_tma", "tcgen05.commit", every, sim.Deadlock},
		{"triton_sm100_tcgen05_e4m3_tma", "tcgen05.dealloc", every, sim.Leak},
		{"triton_sm100_tcgen05_e4m3_tma", "tcgen05.wait::st", every, sim.MissingWait},
		{"triton_sm100_tcgen05_e4m3_tma", "mbarrier.try_wait", 4, sim.MissingWait},
		{"cute_sm100_tcgen05_f16_pair", "mbarrier.try_wait", every, sim.Race},
		{"cute_sm100_tcgen05_f16_pair", "tcgen05.commit", every, sim.Deadlock},
		{"cute_sm100_tcgen05_f16_pair", "tcgen05.dealloc", every, sim.Leak},
		{"cutlass_sm100_nvfp4_pair", "tcgen05.wait::ld", every, sim.MissingWait},
	} {
		t.Run(c.kernel+"/"+c.pattern, func(t *testing.T) {
			k := named(t, c.kernel)
			if testing.Short() && large(k) {
				t.Skip("too large for -short")
			}
			_, err := simulate(t, without(t, k, c.pattern, c.nth))
			var report *sim.Report
			if !errors.As(err, &report) || report.Fault != c.want || report.Line == 0 {
				t.Fatalf("got %v, want a report of %v", err, c.want)
			}
			t.Log(err)
		})
	}
}

// TestNoDeletionIsSilentlyWrong deletes each statement that synchronises, one at a time. Many are not
// needed, so the kernel may still be right; what it must not do is give wrong numbers and no report.
func TestNoDeletionIsSilentlyWrong(t *testing.T) {
	const synchronises = `bar\.|barrier\.|mbarrier\.(try_wait|arrive|init)|(cp\.async|cp\.async\.bulk|wgmma)\.(commit|wait)_|wgmma\.fence|tcgen05\.(commit|wait|dealloc)`
	all := committed(t)
	if testing.Short() {
		all = []kernels.Kernel{named(t, "triton_sm80_softmax")}
	} else if !*exhaustive {
		all = []kernels.Kernel{named(t, "triton_sm80_softmax"), named(t, "cute_sm90_wgmma_e4m3_plain"), named(t, "cute_sm100_tcgen05_f16_pair_m128")}
	}
	deleted, reported := 0, 0
	for _, k := range all {
		for i, at := range statements(synchronises).FindAllIndex(k.PTX, -1) {
			where := fmt.Sprintf("%s without line %d, %s", k.Name, 1+bytes.Count(k.PTX[:at[0]], []byte("\n")), k.PTX[at[0]:at[1]])
			result, err := simulate(t, without(t, k, synchronises, i+1))
			if deleted++; errors.As(err, new(*sim.Report)) {
				reported++
			} else if err = cmp.Or(err, k.Check(result)); err != nil {
				t.Errorf("%s: %v", where, err)
			} else {
				t.Log("right:", where)
			}
		}
	}
	t.Logf("%d of %d deletions were reported", reported, deleted)
}

var exhaustive = flag.Bool("exhaustive", false, "run the slow, complete form of the tests that have one")

func TestTheNumberOfCoresChangesNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	right := named(t, "triton_sm80_softmax")
	for _, k := range []kernels.Kernel{right, without(t, right, "bar.sync", 1)} {
		var first string
		for _, cores := range []int{1, 2, 3, 8, 8, 8} {
			runtime.GOMAXPROCS(cores)
			outcome := fmt.Sprint(simulate(t, k))
			if first = cmp.Or(first, outcome); outcome != first {
				t.Fatalf("on %d cores: %.300s\non one: %.300s", cores, outcome, first)
			}
		}
	}
}
