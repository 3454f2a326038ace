// Package ptx writes NVIDIA PTX from typed instructions.
//
// Each instruction is a struct, such as [Add], whose Emit method checks it and
// appends it to a function's [Stream]. The check covers modifiers, operand types,
// vector lengths, and the module's version and target. The first error sticks, with
// the caller's file and line, and [Module.Text] returns it in place of text.
//
// Instructions are stored as [Inst] records, which the parser produces too. A
// record's [Variant] says what it is and does; Decode and [Lift] turn it back into a struct.
//
// The core, beside the generated structs and their modifiers:
//
//	Building   [NewModule], [Module], [Stream], [Operand], [Imm], [Symbol], [Stream.Append]
//	Reading    [Function], [Inst], [Lift], [Function.Blocks], [Function.Uses], [Inst.Effects]
//	Editing    [Function.Rewrite], [Cursor], [Function.Prepend]
package ptx
