package conformance

import "regexp"

// leniency is a kind of statement that ptxas allows, and that we refuse because the manual forbids it and no real file has it.
type leniency struct {
	name          string
	refusal, text *regexp.Regexp // what our error and the statement hold
}

func lenient(name, refusal, statement string) leniency {
	return leniency{name, regexp.MustCompile(refusal), regexp.MustCompile(statement)}
}

// leniencies is the whole list. The first entry that matches names a trial.
var leniencies = []leniency{
	// Operands
	lenient("an .f16x2 register for an integer", `is the \.f16x2 register`, ``),
	lenient("a function's name as an integer", `is callee;`, ``),
	lenient("a variable plus an offset as an integer", `is the \.shared variable inShared\+4`, `[ ,]inShared\+4`),
	lenient("a register plus a constant, of another size or type", `is the sum`, ``),
	lenient("an address in a register that is too narrow, or no integer", `operand (a|dst|src|mbar|response|tensorMap) is the \.\w+ register.*(variable|\.s64 register)`, `\[`),
	lenient("a texture or surface as an address", `is the \.global variable (texture|surface)`, ``),
	lenient("a local variable in an operation on global memory", `is the \.local variable`, `^(red|applypriority|discard)\.`),
	lenient("a variable where the manual wants a register", `is the \.\w+ variable`, `^(mov|mapa|getctarank|fence)\b`),
	lenient("a vector with elements of the wrong type or kind", `operand \w+ holds `, ``),
	lenient("a vector of the wrong length, or in place of a scalar", `is a vector of|want a vector of`, `^(tex|tld4|txq|suld|sust|sured|mov\.b128|mma|wgmma|mbarrier|cp|multimem\.cp|st\.async|tcgen05\.ld)\b`),
	lenient("a scalar of the wrong type", `is the \.\w+ (register|literal|special register)`, `^(fns|mov|cvt\..*s2f6x2|multimem|sured|mma|movmatrix|wgmma|tcgen05\.ld)\b`),
	lenient("an integer out of range", `is the integer .*; want .*(integer from|\d$)`, ``),
	lenient("an integer for 128 bits, a handle or an address", `is the integer`, `b128|^istypep|^fence|^multimem\.st.*x4|^prefetch`),
	lenient("a sink where the manual has none", `operand \w+ is _`, `^(shfl|lop3)\.`),
	lenient("a video merge with no selector", `with a selector`, `^v`),
	lenient("an operand too many or too few", `wrong number or grouping|with operand policy|operand offset is not allowed|with operand scaleD`, `^(setp.*f16x2|st\.async|red\.async|atom|tex.*cube|tcgen05\.mma)\b`),

	// Modifiers
	lenient(".v8 of 8-bit or 16-bit types", `with \.v8, its type must be`, `^(ld|st)\..*\b[bus](8|16)\b`),
	lenient("wgmma without .aligned", `\.aligned is missing`, `^wgmma`),
	lenient("a stray or repeated modifier", `is not allowed here|its kind cannot be`, `^(mma|wmma|wgmma|tcgen05|multimem|tex|tld4|fence|tensormap|ld.*(nc|unified)|fma.*oob|rcp|call)\b`),
	lenient("a value that the syntax line does not list", `its \w+ cannot be`,
		`^(sub|neg|addc|subc|madc|fma.*bf16|mapa|getctarank|(ld|st)\.volatile|st\.async|red\.async|multimem\.red|txq|fence|wmma|ldmatrix|stmatrix)\b`),
	lenient("a required modifier left out", `its \w+ is missing`, `^(testp|st\.async|prefetch)\.`),

	// Versions and targets
	lenient(".f64 before sm_13 with no map_f64_to_f32", `the \.target option map_f64_to_f32`, ``),
	lenient("mma.kind::f8f6f4 on 8-bit types before sm_120", `needs sm_120a`, `^mma.*kind::f8f6f4`),
	lenient(".shared::cta or .unified too early", ` needs `, `shared::cta|unified`),
	lenient("another form before its version or target", ` needs `, `^(addc|subc|madc|div|sqrt|atom|suld|sust|txq|nanosleep|bar|mbarrier\.arrive_drop)\.|%envreg`),
}

// leniencyFor returns the name of the entry that explains a trial, or "".
func leniencyFor(tr *trial) string {
	if tr.refusal == "" || tr.rejection != "" {
		return ""
	}
	for _, l := range leniencies {
		if l.refusal.MatchString(tr.refusal) && l.text.MatchString(tr.text) {
			return l.name
		}
	}
	return ""
}
