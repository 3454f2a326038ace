package sim

import "strings"

// features says what the instructions and the special registers that are not modelled are for, by the start of their names.
var features = [...]struct{ starts, feature string }{
	{"tex. tld4. txq.", "textures"},
	{"suld. sust. sured. suq.", "surfaces"},
	{"istypep.", "handles of textures, samplers and surfaces"},
	{"multimem.", "multicast memory, which spans several GPUs"},
	{"%envreg", "values that the driver passes to a kernel for its own use"},
	{"%pm", "performance counters"},
	{"%current_graph_exec", "graphs that kernels launch"},
	{"%reserved_smem", "the system's part of shared memory"},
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
