package layout

import "fmt"

// An IntelGPU is a family of Intel GPUs that has the DPAS instruction.
type IntelGPU uint8

// The families.
const (
	DG2 IntelGPU = iota + 1 // Arc A-series
	PVC                     // Data Center GPU Max
)

// IntelGPUs returns every family.
func IntelGPUs() []IntelGPU { return []IntelGPU{DG2, PVC} }

// String returns the family's name as ocloc spells it.
func (g IntelGPU) String() string {
	switch g {
	case DG2:
		return "dg2"
	case PVC:
		return "pvc"
	}
	return fmt.Sprintf("IntelGPU(%d)", uint8(g))
}

// SubgroupSize returns the number of lanes that share one DPAS.
func (g IntelGPU) SubgroupSize() int {
	if g == PVC {
		return 16
	}
	return 8
}
