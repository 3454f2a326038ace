package device

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Format is a kind of kernel code.
type Format uint8

// The formats.
const (
	PTX Format = iota + 1
	SPIRV
)

// String returns PTX or SPIR-V.
func (f Format) String() string {
	if f == SPIRV {
		return "SPIR-V"
	}
	return "PTX"
}

// Dim3 is the extent of a grid, a block or a cluster. A zero stands for 1,
// but a grid may leave out only Z, or Y and Z: any other zero makes it empty, which is refused.
type Dim3 struct{ X, Y, Z int }

// Grid returns a grid whose extents are all meant. If any is 0 it is empty, where
// Dim3{X: tiles, Y: batch} would take a batch of 0 for 1.
func Grid(x, y, z int) Dim3 {
	if y == 0 || z == 0 {
		return Dim3{}
	}
	return Dim3{x, y, z}
}

// Filled returns d with 1 for each zero.
func (d Dim3) Filled() Dim3 {
	return Dim3{cmp.Or(d.X, 1), cmp.Or(d.Y, 1), cmp.Or(d.Z, 1)}
}

// Count returns the product of the three extents.
func (d Dim3) Count() int {
	d = d.Filled()
	return d.X * d.Y * d.Z
}

// String returns a text such as 128x1x1.
func (d Dim3) String() string {
	d = d.Filled()
	return fmt.Sprintf("%dx%dx%d", d.X, d.Y, d.Z)
}

// Within returns an error that names what, unless each extent lies between 1 and its limit.
func (d Dim3) Within(what string, limit Dim3) error {
	d = d.Filled()
	if min(d.X, d.Y, d.Z) < 1 || d.X > limit.X || d.Y > limit.Y || d.Z > limit.Z {
		return fmt.Errorf("the %s is %v; it must lie between 1x1x1 and %v", what, d, limit)
	}
	return nil
}

// A Kernel is code, and what every launch of it has in common.
type Kernel struct {
	// Code is PTX text or a SPIR-V binary.
	Code []byte
	// Name is the entry point. It may be empty when the code has only one.
	Name string
	// Block is the number of threads in a block (a workgroup).
	// It may be zero when the code fixes it.
	Block Dim3
	// Cluster is the number of blocks in a PTX cluster. It is zero when
	// there are no clusters, and may be when the code fixes their shape.
	Cluster Dim3
	// SharedBytes is the dynamic shared memory of each block of a PTX kernel.
	SharedBytes int
	// SubgroupSize is the size that a Vulkan kernel requires, or 0 for the device's choice.
	SubgroupSize int
	// Origins has, for each instruction of PTX code in order, the program counter of the Go call that emitted it, or 0.
	// The builder fills it for the simulator's reports. It means nothing to another process, and may be nil.
	Origins []uintptr `json:"-"`
}

// Format tells PTX from SPIR-V by the latter's magic number.
func (k Kernel) Format() Format {
	if spirv.IsBinary(k.Code) {
		return SPIRV
	}
	return PTX
}

// Entry returns the index of the kernel's entry point among those of its code.
func (k Kernel) Entry(names []string) (int, error) {
	switch i := slices.Index(names, k.Name); {
	case len(names) == 0:
		return 0, errors.New("the code has no kernel")
	case i >= 0:
		return i, nil
	case k.Name != "":
		return 0, fmt.Errorf("the code has no kernel %q; it has %s", k.Name, strings.Join(names, ", "))
	case len(names) > 1:
		return 0, fmt.Errorf("the code has %d kernels; name one of %s", len(names), strings.Join(names, ", "))
	}
	return 0, nil
}

// Validate checks the kernel against what a device advertises. Every device's Load calls it.
func (k Kernel) Validate(on Info) error {
	switch {
	case len(k.Code) == 0:
		return errors.New("the kernel has no code")
	case k.Format() == SPIRV && on.Format == PTX:
		return fmt.Errorf("%w: %v runs PTX, and the kernel is SPIR-V; use vulkan or opencl", ErrUnsupported, on)
	case k.Format() != on.Format:
		return fmt.Errorf("%w: %v runs SPIR-V, and the kernel is no SPIR-V binary; assemble SPIR-V text first, and run PTX on sim or cuda", ErrUnsupported, on)
	case k.SharedBytes < 0 || k.SharedBytes > on.SharedBytes:
		return fmt.Errorf("%w: %d bytes of shared memory; %v has 0 to %d for a block", ErrUnsupported, k.SharedBytes, on, on.SharedBytes)
	case on.Format == SPIRV && (k.SharedBytes != 0 || k.Cluster.Count() != 1):
		return fmt.Errorf("%w: only PTX kernels have dynamic shared memory and clusters", ErrUnsupported)
	}
	threads := on.BlockThreads
	if err := k.Block.Within("block", Dim3{threads, threads, threads}); err != nil {
		return err
	}
	if k.Block.Count() > threads {
		return fmt.Errorf("%w: a block of %v is %d threads; %v has at most %d", ErrUnsupported, k.Block, k.Block.Count(), on, threads)
	}
	const clusterBlocks = nvidia.ClusterBlocks
	if err := k.Cluster.Within("cluster", Dim3{clusterBlocks, clusterBlocks, clusterBlocks}); err != nil {
		return err
	}
	if k.Cluster.Count() > clusterBlocks {
		return fmt.Errorf("%w: a cluster of %v is %d blocks; the most is %d", ErrUnsupported, k.Cluster, k.Cluster.Count(), clusterBlocks)
	}
	return nil
}

// A Launch is what differs between two runs of a kernel.
type Launch struct {
	// Grid is the number of blocks (workgroups).
	Grid Dim3
	// Args are a PTX or OpenCL kernel's parameters, in order. For a Vulkan shader,
	// the buffers go to its bindings, in order of set and binding, and the scalars
	// to the numbers of its push constants; further buffers go there as addresses.
	Args []Arg
	// Dependent lets a PTX kernel start before the one ahead of it in the stream has ended. It must then
	// execute griddepcontrol.wait before it touches what earlier kernels use. A device that cannot overlap them ignores it.
	Dependent bool
	// Cooperative makes all the blocks of a PTX kernel run at once, so that they may wait for one another.
	// The grid must fit in ProgramInfo.ResidentClusters.
	Cooperative bool
}

// Validate checks what does not depend on the kernel. Every device's Launch calls it.
func (l Launch) Validate() error {
	if g := l.Grid; g.X == 0 || g.Y == 0 && g.Z != 0 {
		return fmt.Errorf("the grid is empty: its X, Y and Z are %d, %d and %d; one block is Dim3{X: 1}, and an empty problem needs no launch", g.X, g.Y, g.Z)
	}
	if err := l.Grid.Within("grid", Dim3{math.MaxInt32, math.MaxUint16, math.MaxUint16}); err != nil {
		return err
	}
	for i, arg := range l.Args {
		if err := validate(arg); err != nil {
			return fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	return nil
}
