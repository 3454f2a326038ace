package layout

import "fmt"

// An IntelGPU is a family of Intel GPUs that has the DPAS instruction.
type IntelGPU uint8

// The families.
const (
	DG2 IntelGPU = iota + 1 // Arc A-series
	PVC                     // Data Center GPU Max
	Xe2                     // Arc B-series, and Lunar Lake
)

// IntelGPUs returns every family.
func IntelGPUs() []IntelGPU { return []IntelGPU{DG2, PVC, Xe2} }

// String returns the family's name as ocloc spells it.
func (g IntelGPU) String() string {
	switch g {
	case DG2:
		return "dg2"
	case PVC:
		return "pvc"
	case Xe2:
		return "xe2"
	}
	return fmt.Sprintf("IntelGPU(%d)", uint8(g))
}

// SubgroupSize returns the number of lanes that share one DPAS.
func (g IntelGPU) SubgroupSize() int {
	if g == PVC || g == Xe2 {
		return 16
	}
	return 8
}
