package conformance

import (
	"regexp"
	"testing"
)

// leniency is a kind of statement that ptxas allows, and that we refuse because the manual forbids it and no real file has it.
type leniency struct {
	name          string
	refusal, text *regexp.Regexp // what our error holds, and how the statement starts
}

func lenient(name, refusal, statement string) leniency {
	return leniency{name, regexp.MustCompile(refusal), regexp.MustCompile(`^(` + statement + `)\b`)}
}

// ptxas checks the operands of these families in one loose way.
const (
	integerOps = `abs|addc?|subc?|neg|mul(24)?|mad(24|c)?|div|rem|min|max|sad|dp[24]a|and|or|xor|c?not|lop3|sh[lrf]|bf[ei]|bfind|bmsk|brev|clz|popc|fns|szext|prmt|` +
		`setp?|selp|slct|mov|cvta?|v(absdiff|add|sub|avrg|mad|max|min|set|shl|shr)[24]?`
	floatOps   = `fma|rcp|r?sqrt|sin|cos|lg2|ex2|tanh|copysign|testp`
	threadOps  = `bar|barrier|elect|match|redux|shfl|vote|nanosleep|getctarank|mapa|isspacep|alloca|stack(save|restore)|trace`
	textureOps = `tex|tld4|txq|suld|sust|sured`
	matrixOps  = `mma|wmma|wgmma|tcgen05|(ld|st|mov)matrix|sp(de)?compress`
	memoryOps  = `ldu?|st|atom|red|cp|multimem|fabric|mbarrier|fence|prefetchu?|applypriority|discard|createpolicy|tensormap|clusterlaunchcontrol`
	mostOps    = integerOps + `|` + threadOps + `|` + textureOps + `|` + matrixOps + `|` + memoryOps
)

// leniencies is the whole list. The first entry that matches names a trial.
var leniencies = []leniency{
	// Operands
	lenient("An `.f16x2` register for an integer or a predicate", `is the \.f16x2 register r_f16x2; want a \.(pred|[bsu]\d+)`, mostOps),
	lenient("A function's name as a number", `is callee;`, integerOps+`|`+floatOps+`|`+threadOps+`|tex|sust|sured|st|atom|red|multimem|tensormap|clusterlaunchcontrol`),
	lenient("A variable plus an offset as an integer", `is the \.shared variable inShared\+4`, `(`+mostOps+`)\b.*[ ,]inShared\+4`),
	lenient("A register plus a constant, of another size or type", `is the sum r_b32\+4;`, mostOps+`|`+floatOps),
	lenient("An address in a register that is too narrow, or no integer",
		`operand (a|dst|src|mbar|response|tensorMap|base) is the \.([bus](8|16|32)|f16|f32|f64|b128) register.*(variable|\.s64 register)`, memoryOps+`|`+matrixOps),
	lenient("A texture or surface as an address", `is the \.global variable (texture|surface)`, memoryOps+`|cvta|ldmatrix`),
	lenient("A variable of the wrong space", `is the \.(local|global|shared) variable in[A-Z][a-z]+(\+4)?;`,
		`(red|applypriority|discard)\b.*inLocal|(atom|red)\S*\.v[24]\.f32 .*inShared|mbarrier\.check_layout|(applypriority|fabric)\S*\.tensor\b.*inShared`),
	lenient("A variable where the manual wants a register", `is the \.\w+ variable`, `mov|mapa|getctarank|fence`),
	lenient("A vector with elements of the wrong type or kind", `operand \w+ holds (_|the integer 1|the \.\w+ (literal|special register|register r_(pred|[fsu]\d+|f16x2|b128)))`,
		textureOps+`|`+matrixOps+`|ldu?|st|atom|red|multimem|mov|cvt|clusterlaunchcontrol|(cp|applypriority|fabric)\S*\.tensor`),
	lenient("A vector of the wrong length, or in place of a scalar", `is a vector of|want a vector of`,
		textureOps+`|mov\.b128|mma|wgmma|mbarrier|cp|multimem\.cp|st\.async|tcgen05\.ld|fabric\.try_put`),
	lenient("A scalar of the wrong type", `is the \.\w+ (register|literal|special register)`,
		`fns|mov\S*\.(v[24]|b16|b32|b64)|cvt\..*s2f6x2|multimem\S*e[45]m[23]x4|multimem\.st\.async|sured|mma\S*\.(sp|block_scale)|movmatrix|wgmma\S*\.sp|tcgen05\.ld\.red|spcompress`),
	lenient("An integer out of range", `is the integer .*; want .*(integer from|\d$)`,
		`(bar|barrier|cp\.async\.bulk|tcgen05\.mma|wgmma\.wait_group)\b.*4294967296|lop3|mbarrier\.(init|arrive|arrive_drop)|tcgen05\.(de)?alloc\.exclusive|fabric\.try_(get|put|red|pullred)`),
	lenient("An integer for 128 bits, a handle or an address", `is the integer`, `(atom|mov|st|clusterlaunchcontrol)\S*\.b128|istypep|fence|multimem\.st.*x4|prefetch`),
	lenient("A sink where the manual has none", `operand \w+ is _`, `shfl|lop3`),
	lenient("A video merge with no selector", `with a selector`, `v(absdiff|add|sub|max|min|set|shl|shr)`),
	lenient("An operand too many or too few", `wrong number or grouping|with operand (policy|scaleD|scaleFactor)|operand offset is not allowed`,
		`setp.*f16x2|st\.async|red\.async|atom|tex.*cube|tcgen05\.mma|fabric\.wait|cvt\S*\.ue5m3x2`),

	// Modifiers
	lenient("`.v8` of 8-bit or 16-bit types", `with \.v8, its type must be`, `(ld|st)\..*\b[bus](8|16)`),
	lenient("A stray or repeated modifier", `is not allowed here|its kind cannot be`,
		`mma|wmma|wgmma|tcgen05|multimem|tex|tld4|fence|tensormap|ld.*(nc|unified|readonly)|fma.*oob|rcp|call|`+
			`cp\S*\.tensor\S*\.(cta|cluster|gpu|sys)|cp\S*\.tensor\.\dd\.global\S*::report|fabric\S*\.acc::f\d+|createpolicy\S*\.fabric|mbarrier\.check_layout|prefetch\S*\.valid_addr`),
	lenient("A value that the syntax line does not list", `its \w+ cannot be`,
		`addc|subc|madc|mapa|getctarank|(ld|st)\.volatile|st\.async|red\.async|multimem\.red|txq|fence|wmma|ldmatrix|stmatrix|`+
			`cp\.async\.bulk\.wait_group|cvt\S*\.e2m1p4x4|fabric\.try_(atom|pullred)|tensormap\.query|applypriority\S*::gather4`),
	lenient("A required modifier left out", `its \w+ is missing`,
		`testp|st\.async|prefetch|(multimem\.)?cp\.async\.bulk\S*\.b128|(add|sub)\S*f16x2\.f32x2|applypriority\S*::gather4`),

	// Versions and targets
	lenient("`.f64` before sm_13 with no `map_f64_to_f32`", `the \.target option map_f64_to_f32`, `(`+integerOps+`|`+floatOps+`|ld|st)\S*\.f64`),
	lenient("`mma.kind::f8f6f4` on 8-bit types before sm_120", `needs sm_120a`, `mma.*kind::f8f6f4`),
	lenient("`.shared::cta` or `.unified` too early", ` needs (sm_30 or later with PTX 7\.8|sm_90 or later with PTX 8\.0)`,
		`(ld|st|atom|red|cvta|isspacep|cp\.async\.c[ag])\b.*(shared::cta|unified)`),
	lenient("Another form before its version or target", ` needs `,
		`addc|subc|madc|div|sqrt|atom|suld|sust|txq|nanosleep|bar|mbarrier\.arrive_drop|mov.*%envreg\d+|`+
			`(ld|st)\.mmio\.(acquire|release)|(multimem\.)?cp\.async\.bulk\S*\.relaxed|fabric\S*::cache_hint|tcgen05\.(de)?alloc\.exclusive.*,(544|576)`),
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

// An entry that matched any statement would hide the false refusals of the next instruction.
func TestLenienciesNameTheirInstructions(t *testing.T) {
	for _, l := range leniencies {
		if l.text.MatchString("unheard.shared::cta.b128.f64 r_b32,[r_b64].unified,inShared+4,%envreg0") {
			t.Errorf("%q would excuse an instruction that it has never met", l.name)
		}
	}
}
