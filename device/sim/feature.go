package sim

import (
	"fmt"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// features says what the instructions and the special registers that are not modelled are for, by the start of their names.
var features = [...]struct{ starts, feature string }{
	{"tex. tld4. txq.", "textures"},
	{"suld. sust. sured. suq.", "surfaces"},
	{"istypep.", "handles of textures, samplers and surfaces"},
	{"multimem.", "multicast memory, which spans several GPUs"},
	{"fabric.", "copies to and from other GPUs by endpoints of the fabric"},
	{"spcompress. spdecompress.", "packing and unpacking of sparse vectors"},
	{"clmad.", "products without carries"},
	{"applypriority.async.", "priorities in the L2 cache, set in bulk"},
	{"tensormap.query.", "allocation classes of tensor maps"},
	{"trace.", "events for a profiler"},
	{"tcgen05.alloc.exclusive. tcgen05.dealloc.exclusive.", "exclusive allocations of tensor memory"},
	{"mbarrier.check_layout. mbarrier.init.layout::v1.", "mbarriers that report failed copies"},
	{"%perctamemory", "global memory that is set aside for each CTA"},
	{"%locality_domain", "groups of multiprocessors that are near one part of memory"},
	{"%envreg", "values that the driver passes to a kernel for its own use"},
	{"%pm", "performance counters"},
	{"%current_graph_exec", "graphs that kernels launch"},
	{"%reserved_smem", "the system's part of shared memory"},
}

// newFeatureOf is featureOf for a form that is too new, whose instruction may be modelled otherwise.
func newFeatureOf(v *ptx.Variant) string {
	if feature := featureOf(v.Mnemonic); feature != "" {
		return feature
	}
	return fmt.Sprintf("(the form of %s that PTX %v added)", v.Opcode, v.Since())
}

// featureOf returns the feature that a name belongs to, in brackets, or else nothing.
func featureOf(name string) string {
	for _, f := range features {
		for start := range strings.FieldsSeq(f.starts) {
			if strings.HasPrefix(name, start) {
				return "(" + f.feature + ")"
			}
		}
	}
	return ""
}
