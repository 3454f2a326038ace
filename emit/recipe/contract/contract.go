// Package contract is what stands between package recipe and the kernels of each hardware family: configs, operands,
// and the plan of launches that a kernel makes of them. Users meet these types under recipe's names.
// Import this package to write a family of your own.
package contract

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/dtype"
)

// A Family is one way to write an operation's kernels, for some hardware.
type Family[Config, Kernels any] struct {
	Offer
	// Configs returns the complete configs that are worth timing and keep what c sets. The first is the default.
	// Where the family cannot serve the device, the type or the problem, its error wraps device.ErrUnsupported.
	Configs func(c Config) ([]Config, error)
	// Write builds the kernels of a complete config.
	Write func(c Config) (*Kernels, error)
}

// Build returns the kernels of the default config.
func (f Family[Config, Kernels]) Build(c Config) (*Kernels, error) {
	configs, err := f.Configs(c)
	if err != nil {
		return nil, err
	}
	return f.Write(configs[0])
}

// An Offer is what the catalogue says of a family. The first target and the first type are the defaults.
type Offer struct {
	Name string
	// Targets has names of PTX targets, of Intel GPUs, or "vulkan".
	Targets []string
	Types   []dtype.Type
	// Devices lists the drivers that run it, in the order in which to try them for verifying.
	Devices []string
}

// Size is the size of a GEMM or of a tile of one: A is M×K, B is N×K, and C and D are M×N.
type Size struct{ M, N, K int }

// String returns a text such as 200x328x192.
func (s Size) String() string { return fmt.Sprintf("%dx%dx%d", s.M, s.N, s.K) }

// Operations returns the number of multiplications and additions in the product.
func (s Size) Operations() float64 { return 2 * float64(s.M) * float64(s.N) * float64(s.K) }

// MaxElements bounds each matrix, so that kernels may count elements in 32 bits.
const MaxElements = math.MaxInt32

// Validate says why no GEMM has this size, if none has.
func (s Size) Validate() error {
	for _, m := range [...][2]int{{s.M, s.K}, {s.N, s.K}, {s.M, s.N}} {
		if min(m[0], m[1]) < 0 || max(m[0], m[1]) > MaxElements || m[0]*m[1] > MaxElements {
			return fmt.Errorf("a GEMM of %v: a matrix is %dx%d; it must have 0 to %d elements", s, m[0], m[1], MaxElements)
		}
	}
	return nil
}

// Typical returns the size to choose a config for: a large one if s is zero, and never an empty one.
func Typical(s Size) (Size, error) {
	const large = 1 << 15
	s = cmp.Or(s, Size{large, large, large})
	return Size{max(s.M, 1), max(s.N, 1), max(s.K, 1)}, s.Validate()
}
