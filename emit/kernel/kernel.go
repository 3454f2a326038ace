package kernel

import (
	"cmp"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func init() { ptx.HelperPackage() }

// A Kernel is one that is being written. It is not safe for concurrent use, but separate kernels are.
type Kernel struct {
	target    target
	signature *Signature
	on        device.Info
	// borrowed is set for a kernel that somebody else launches.
	borrowed bool

	threads     int // 0 until they are fixed
	sharedBytes int
	size        func() Value
	perItem     bool
	dependent   bool
	insideEach  int
	depth       int // of control flow
}

// defaultThreads suits every GPU, and is cut down for a device that has fewer.
const defaultThreads = 256

// Target returns what [New] needs to write for a target with no device at hand: "vulkan", "opencl", or a PTX target such as "sm_90".
// The limits are those of nearly every such device.
func Target(name string) (device.Info, error) {
	if name == "vulkan" || name == "opencl" {
		return device.Info{Driver: name, Name: "any device", Format: device.SPIRV, BlockThreads: defaultThreads, SharedBytes: 32 << 10}, nil
	}
	if _, err := ptx.ParseTarget(name); err != nil {
		return device.Info{}, fmt.Errorf("%w; or choose vulkan or opencl", err)
	}
	return device.Info{
		Driver: "cuda", Name: name, Format: device.PTX, Target: name,
		BlockThreads: nvidia.BlockThreads, SharedBytes: nvidia.StaticSharedBytes, SubgroupSize: nvidia.WarpSize,
	}, nil
}

// New begins a kernel for a device. For a simulator that runs every target, it writes for sm_90.
func New(on device.Info, name string) *Kernel {
	var k *Kernel
	switch {
	case on.Format == device.SPIRV && on.Driver == "opencl":
		k = OnSPIRV(spvbuild.New(spvbuild.OpenCL).Kernel(name))
	case on.Format == device.SPIRV:
		k = OnSPIRV(spvbuild.New(spvbuild.Vulkan1_3).EntryPoint(spirv.ExecutionModelGLCompute, name))
	default:
		target, err := ptx.ParseTarget(cmp.Or(on.Target, ptx.SM90.String()))
		k = OnPTX(ptxbuild.New(cmp.Or(target, ptx.SM90)).Kernel(name))
		if on.Format != device.PTX {
			err = fmt.Errorf("the device's Info has no format; take it from a device's Info method, or from kernel.Target")
		}
		k.Fail(err)
	}
	k.on, k.borrowed, k.signature.name = on, false, name
	if !isIdentifier(name) {
		k.failf("a kernel cannot be named %q; use letters, digits and underscores", name)
	}
	if k.signature.format == vulkan {
		// A grid that is folded has a few blocks too many.
		k.If(k.Block().GreaterEqual(k.hidden(slot{kind: blockCount}, "blocks", dtype.U32)()), k.Return)
	}
	return k
}

func isIdentifier(name string) bool {
	for i, c := range name {
		if c != '_' && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != "" && name != "_"
}

// OnPTX lends the vocabulary to a kernel that is being written on ptxbuild, whose author builds and launches it.
// What is declared through the result follows the parameters that the kernel has by then; [Kernel.Signature] makes its arguments.
// [Kernel.Thread] and [Kernel.Block] count along x alone.
func OnPTX(f *ptxbuild.Function) *Kernel {
	return &Kernel{target: &ptxTarget{f: f}, signature: &Signature{format: cuda, name: f.Stream().Function().Name}, borrowed: true}
}

// OnSPIRV is [OnPTX] for a compute shader or an OpenCL kernel. A shader's new buffers take the next bindings of set 0,
// and its new parameters follow its push constants, which it must have declared by then if it has any.
func OnSPIRV(f *spvbuild.Function) *Kernel {
	f.Stream().HelperPackage()
	k := &Kernel{target: &spirvTarget{f: f, scratch: map[spirv.ID]spirv.ID{}}, signature: &Signature{format: vulkan, name: "the kernel"}, borrowed: true}
	if f.IsKernel() {
		k.signature.format = openCL
	}
	return k
}

// PTX returns the builder underneath, or nil if the kernel is SPIR-V.
func (k *Kernel) PTX() *ptxbuild.Function {
	if t, ok := k.target.(*ptxTarget); ok {
		return t.f
	}
	return nil
}

// SPIRV returns the builder underneath, or nil if the kernel is PTX.
func (k *Kernel) SPIRV() *spvbuild.Function {
	if t, ok := k.target.(*spirvTarget); ok {
		return t.f
	}
	return nil
}

// Fail records an error of the caller's own, unless there is one already or err is nil.
func (k *Kernel) Fail(err error) {
	if err != nil {
		k.target.fail(err)
	}
}

// failf returns a value that later calls pass over in silence.
func (k *Kernel) failf(format string, args ...any) Value {
	if k != nil {
		k.Fail(fmt.Errorf(format, args...))
	}
	return Value{k: k}
}

func (k *Kernel) own(what string) bool {
	if k.borrowed {
		k.failf("%s is for a kernel from New; one from OnPTX or OnSPIRV is shaped, built and launched by its author", what)
	}
	return !k.borrowed
}

// MaxThreads returns the most threads in a block with which all of the vocabulary works on a device.
func MaxThreads(on device.Info) int {
	most := min(cmp.Or(on.BlockThreads, defaultThreads), nvidia.BlockThreads)
	// A Vulkan device also limits the subgroups of a block that uses them. Lavapipe has room for this many.
	const subgroups = 32
	if on.Driver == "vulkan" && on.SubgroupSize > 0 {
		most = min(most, subgroups*on.SubgroupSize)
	}
	return most / nvidia.WarpSize * nvidia.WarpSize
}

// SetThreads chooses the number of threads in a block: a multiple of 32, within the device's limit. It must come before anything that depends on it.
func (k *Kernel) SetThreads(threads int) {
	switch most := cmp.Or(k.on.BlockThreads, nvidia.BlockThreads); {
	case !k.own("SetThreads"), threads == k.threads && threads != 0:
	case k.threads != 0:
		k.failf("SetThreads: blocks have %d threads already; call it first, and once", k.threads)
	case threads < 1 || threads > most || threads%nvidia.WarpSize != 0:
		k.failf("SetThreads: a block cannot have %d threads; choose a multiple of %d up to %d", threads, nvidia.WarpSize, most)
	default:
		k.threads = threads
		k.target.setThreads(threads)
	}
}

// Threads returns the number of threads in a block. Unless it has been set, that is 256, or [MaxThreads] if that is less.
func (k *Kernel) Threads() int {
	if k.threads == 0 {
		k.SetThreads(min(defaultThreads, MaxThreads(k.on)))
	}
	return cmp.Or(k.threads, defaultThreads)
}

func (k *Kernel) at(which place) Value { return k.scalar(dtype.U32, k.target.place(which)) }

// Thread returns the thread's number within its block, as a U32.
func (k *Kernel) Thread() Value { return k.at(placeThread) }

// Block returns the block's number within the launch, as a U32.
func (k *Kernel) Block() Value { return k.at(placeBlock) }

// Size returns the size of the launch, as a U32.
func (k *Kernel) Size() Value {
	if !k.own("Size") {
		return Value{k: k}
	}
	if k.size == nil {
		k.size = k.hidden(slot{kind: launchSize}, "size", dtype.U32)
	}
	return k.size()
}

// Each makes the size of a launch count items, and runs body in one thread for each, with its number as a U32.
// The last block has threads to spare, so body cannot hold a barrier, a reduction or a scan.
func (k *Kernel) Each(body func(i Value)) {
	if !k.own("Each") {
		return
	}
	k.perItem = true
	i := k.Block().MulAdd(k.Int(k.Threads()), k.Thread())
	k.insideEach++
	k.If(i.Less(k.Size()), func() { body(i) })
	k.insideEach--
}

// AllowFlush lets later F32 arithmetic take subnormal numbers for zero, as Vulkan devices may anyway. On NVIDIA that makes Exp, Rsqrt and their like quicker.
func (k *Kernel) AllowFlush() {
	if f := k.PTX(); f != nil {
		f.FlushDenormals()
	}
}

// AwaitPrevious lets the kernel start while the one before it in the stream still runs, and waits here until that has ended.
// Every thread must come here before it touches what other kernels use. It matters from sm_90 on, and elsewhere does nothing.
func (k *Kernel) AwaitPrevious() {
	if f := k.PTX(); f != nil && f.Target().Has(ptx.SM90) {
		k.dependent = true
		f.AwaitPrevious()
	}
}

// AdmitNext lets the stream's next kernel start, if that calls [Kernel.AwaitPrevious], once every block has come here.
func (k *Kernel) AdmitNext() {
	if f := k.PTX(); f != nil {
		f.AdmitNext()
	}
}

// Build ends the kernel, and returns it ready to launch, or its first error.
func (k *Kernel) Build() (*Built, error) {
	if k.own("Build"); k.depth > 0 {
		k.failf("Build is inside a branch or a loop")
	}
	built := &Built{signature: k.signature, itemsPerBlock: 1, dependent: k.dependent}
	if threads := k.Threads(); k.perItem {
		built.itemsPerBlock = threads
	}
	var err error
	if built.Kernel, err = k.target.build(); err != nil {
		return nil, err
	}
	return built, nil
}
