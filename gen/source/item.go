package source

// Item is one named thing in a grammar, as a review compares it between two revisions.
type Item struct {
	Kind string // such as "instruction", "Capability enumerant" or "special register"
	// Key identifies the item within its kind across revisions: an opcode or
	// value where there is one, so that a new Name under the same Key is a rename.
	Key          string
	Name         string
	Aliases      []string
	Operands     []string // its operands, parameters or forms, one an entry
	Availability []string // what it needs, one fact an entry
	// Go lists what users' code can name because of this item, such as
	// "spirv.OpIAdd" and "spirv.OpIAdd.Operand1 ID". Losing an entry breaks users.
	Go []string
}
