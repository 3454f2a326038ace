package overlay

import (
	"github.com/gpuisa/gpuisa/gen/spirvgen"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// The model holds the names of package spirv's constants, since the generator cannot import it.
var (
	traits = map[string]spirv.Traits{
		"HasType": spirv.HasType, "HasResult": spirv.HasResult, "DeclaresType": spirv.DeclaresType,
		"DeclaresConstant": spirv.DeclaresConstant, "DeclaresSpecConstant": spirv.DeclaresSpecConstant, "EndsBlock": spirv.EndsBlock,
		"Specializable": spirv.Specializable,
	}
	lacks       = map[string]spirv.Lack{"LacksCapability": spirv.LacksCapability, "LacksVersion": spirv.LacksVersion}
	quantifiers = map[string]spirv.Quantifier{"?": spirv.AtMostOnce, "*": spirv.Repeated}
	// An overlay cannot declare a kind of another class.
	classes = map[spirvgen.Class]spirv.Class{"ID": spirv.ClassID, "Enum": spirv.ClassEnum, "Mask": spirv.ClassMask, "Pair": spirv.ClassPair}
)

func each[From, To any](items []From, convert func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

func flags[Flags ~uint8](names []string, values map[string]Flags) Flags {
	var all Flags
	for _, name := range names {
		all |= values[name]
	}
	return all
}

func instruction(in *spirvgen.Instruction) *spirv.InstructionInfo {
	info := &spirv.InstructionInfo{
		Name: in.Name, Aliases: in.Aliases, Opcode: spirv.Opcode(in.Number), Class: in.Class,
		Traits: flags(in.Traits, traits), Operands: each(in.Operands, operand), Needs: needs(in.Needs),
	}
	for info.Section < spirv.SectionAnywhere && info.Section.String() != in.Section {
		info.Section++
	}
	return info
}

func kind(k *spirvgen.Kind) *spirv.Kind {
	return &spirv.Kind{Name: k.Name, Class: classes[k.Class], Bases: each(k.Bases, operand), Enumerants: each(k.Enumerants, enumerant)}
}

func enumerant(e *spirvgen.Entry) spirv.EnumerantInfo {
	return spirv.EnumerantInfo{Name: e.Name, Aliases: e.Aliases, Value: e.Number, Parameters: each(e.Operands, operand), Needs: needs(e.Needs)}
}

func operand(o spirvgen.Operand) spirv.OperandInfo {
	return spirv.OperandInfo{Kind: &spirv.Kind{Name: o.Kind.Name}, Name: o.Name, Quantifier: quantifiers[o.Quantifier]}
}

func needs(n spirvgen.Needs) spirv.Needs {
	return spirv.Needs{
		Capabilities: each(n.Capabilities, func(c *spirvgen.Capability) spirv.Capability { return spirv.Capability(c.Number) }),
		Extensions:   n.Extensions, Since: spirv.Version(n.Since), Until: spirv.Version(n.Until),
		Provisional: n.Provisional, Waivers: n.Waivers, Unchecked: flags(n.Unchecked, lacks),
	}
}
