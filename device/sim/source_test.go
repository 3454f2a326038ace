package sim_test

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func thisLine() int {
	_, _, line, _ := runtime.Caller(1)
	return line
}

func TestReportsNameTheGoLine(t *testing.T) {
	m := ptxbuild.New(ptx.SM80)
	ptx.Trap{}.Emit(m.Kernel("before"))
	k := m.Kernel("neighbours")
	k.Block(32)
	data, thread := k.Pointer("data"), k.Var(ptx.U32, ptx.TidX)
	storeLine := thisLine() + 1
	k.Store(ptx.Global, k.Index(data, thread, 4), thread)
	k.Store(ptx.Global, data.Offset(256), k.Load(ptx.Global, ptx.U32, k.Index(data, k.Xor(thread, ptx.Imm(1)), 4)))
	kernel, err := k.Build()
	if err != nil {
		t.Fatal(err)
	}
	run := func() (*sim.Report, *sim.Profile) {
		profile := new(sim.Profile)
		gpu := sim.Config{Profile: profile}.Open()
		r, ok := errors.AsType[*sim.Report](device.Run(t.Context(), gpu, kernel, device.Dim3{X: 1}, devicetest.Upload(t, gpu, make([]int32, 65))))
		if !ok || r.Other == nil {
			t.Fatalf("got %v, want a race", r)
		}
		return r, profile
	}
	r, profile := run()
	if path.Base(r.Source.File) != "source_test.go" || r.Source.Line != storeLine+1 || r.Other.Source.Line != storeLine {
		t.Errorf("the race is between %v and %v, want lines %d and %d", r.Source, r.Other.Source, storeLine+1, storeLine)
	}
	for _, text := range []string{r.Error(), profile.String()} {
		if want := fmt.Sprint("source_test.go:", storeLine); !strings.Contains(text, want) {
			t.Errorf("%s\nwant %s", text, want)
		}
	}

	kernel.Code = []byte(strings.Replace(string(kernel.Code), "trap;", "trap; trap;", 1))
	if r, _ := run(); r.Source != (sim.Source{}) {
		t.Errorf("edited code has the source %v", r.Source)
	}
}

func TestReportsNameTheLoc(t *testing.T) {
	const (
		files   = `.file 1 "dir/my kernel.cu", 1, 2` + "\n.file\t0x2 \"reduce.h\"\n.section .debug_str { name: .b8 0 }\n"
		inlined = ".loc 1 30 5\n.loc 2 9 1, function_name name, inlined_at 1 30 5\n"
		wait    = "@%p0 mbarrier.init.shared.b64 [%s], 1; w: mbarrier.try_wait.parity.shared.b64 %p1, [%s], 0; @!%p1 bra w;"
	)
	for body, want := range map[string]string{
		"trap;":                          "(trap), block",
		"trap;\n.loc 1 7 0\n":            "(trap), block",
		".loc 1 7 0\n.loc\t1 8 3\ntrap;": "(trap) from dir/my kernel.cu:8, block",
		".loc 1 7 0\r\n{ skip: trap; }":  "(trap) from dir/my kernel.cu:7, block",
		".loc 1 0 0\ntrap;":              "(trap), block",
		inlined + "trap;":                "from reduce.h:9 via dir/my kernel.cu:30, block",
		inlined + ".loc 1 31 5\ntrap;":   "from dir/my kernel.cu:31, block",
		".loc 2 4 0\n" + wait:            "from reduce.h:4: waiting for the mbarrier",
		".loc 2 5 0\nmov.u32 %v, %pm3;":  "from reduce.h:5: unsupported",
		inlined + ".loc 2 3 1, function_name name, inlined_at 2 9 1\ntrap;": "from reduce.h:3 via dir/my kernel.cu:30, block",
	} {
		if _, err := (snippet{module: files, body: body}).launch(t.Context(), t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", body, err, want)
		}
	}
}
