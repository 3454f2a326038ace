package sim_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tests/sim/sweep"
)

// TestScalarVideoIsWhatPtxasWrites interprets the machine code of each variant, which is a few integer instructions.
// With -exhaustive it draws the selectors several times over, and does so for an A100 too.
func TestScalarVideoIsWhatPtxasWrites(t *testing.T) {
	targets, draws, rows := []ptx.Target{ptx.SM90}, 1, 256
	if *exhaustive {
		targets, draws, rows = []ptx.Target{ptx.SM80, ptx.SM90}, 4, 2*sweep.EdgeRows
	}
	random, selector := rand.New(rand.NewPCG(1, 1)), regexp.MustCompile(`(%[0-2])\.[bh]\d`)
	for _, target := range targets {
		var cases []sweep.Case
		for _, opcode := range sweep.ScalarVideo {
			for _, c := range sweep.Cases(opcode, target) {
				for range draws {
					cases = append(cases, c)
					c.Text = selector.ReplaceAllStringFunc(c.Text, func(operand string) string {
						choices := []string{".b0", ".b1", ".b2", ".b3", ".h0", ".h1", "", ""}
						if operand[1] == '0' {
							choices = choices[:6]
						}
						return operand[:2] + choices[random.IntN(len(choices))]
					})
				}
			}
		}
		for _, batch := range sweep.Batches(cases, target, rows) {
			outcomes, err := batch.Run(t.Context(), sim.Config{}.Open())
			if err != nil {
				t.Fatal(err)
			}
			for i, code := range machineCode(t, batch) {
				for row, got := range outcomes[i].Results[0] {
					in := sweep.Row(outcomes[i].Inputs, row)
					if want := interpret(t, code, in); got != want {
						t.Errorf("%s of %#x is %#x; ptxas's code for %v gives %#x", batch.Cases[i].Text, in, got, target, want)
						break
					}
				}
			}
		}
	}
}

// A machineInstruction is a line of nvdisasm's.
type machineInstruction struct {
	guard, name string
	operands    []string
}

// machineCode compiles each case as a function, whose arguments come in R4 to R6 and whose result goes to R4.
func machineCode(t *testing.T, batch sweep.Batch) [][]machineInstruction {
	text := fmt.Sprintf(".version 8.0\n.target %v\n.address_size 64\n", batch.Target)
	for i, c := range batch.Cases {
		text += fmt.Sprintf(".visible .func (.reg .b32 x0) f%d(.reg .b32 x1, .reg .b32 x2, .reg .b32 x3) { %s; ret; }\n", i, strings.ReplaceAll(c.Text, "%", "x"))
	}
	cubin, listing, err := testtool.DeployedPtxas(t, []byte(text), batch.Target.String(), "-c")
	if err == nil {
		listing, err = testtool.Run(t, "nvdisasm", "-c", cubin)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, listing)
	}
	functions, line := make([][]machineInstruction, len(batch.Cases)), regexp.MustCompile(`\*/\s+(?:@(\S+) )?(\S+) (.*?) ?;`)
	for _, section := range strings.Split(listing, "\n.text.f")[1:] {
		number, body, _ := strings.Cut(section, ":")
		body, _, _ = strings.Cut(strings.ReplaceAll(body, ".reuse", ""), "RET.")
		i, _ := strconv.Atoi(number)
		for _, m := range line.FindAllStringSubmatch(body, -1) {
			functions[i] = append(functions[i], machineInstruction{m[1], m[2], strings.Split(m[3], ", ")})
		}
	}
	return functions
}

// A machine holds registers and predicates by name.
type machine map[string]uint64

// read gives a negated operand as the adder sees it, which has a carry if it is 0.
func (m machine) read(operand string) uint64 {
	if n, err := strconv.ParseInt(operand, 0, 64); err == nil {
		return uint64(uint32(n))
	}
	switch operand[0] {
	case '-':
		return 1<<32 - m[operand[1:]]
	case '~':
		return 1<<32 - 1 - m[operand[1:]]
	case '!':
		return 1 - m[operand[1:]]
	}
	return m[operand]
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func interpret(t *testing.T, code []machineInstruction, inputs []uint64) uint64 {
	m := machine{"PT": 1}
	for i, x := range inputs {
		m[fmt.Sprint("R", 4+i)] = x
	}
	for _, in := range code {
		if in.guard == "" || m.read(in.guard) != 0 {
			m.step(t, in)
		}
	}
	return m["R4"]
}

func (m machine) step(t *testing.T, in machineInstruction) {
	has := func(modifier string) bool { return strings.Contains(in.name+".", "."+modifier+".") }
	extend := func(x uint64) int64 { return [...]int64{int64(int32(x)), int64(x)}[bit(has("U32"))] }
	above := func(register string) string {
		n, _ := strconv.Atoi(register[1:])
		return fmt.Sprint("R", n+1)
	}
	sources, carries := in.operands[1:], []string(nil)
	for len(sources) > 1 && sources[0][0] == 'P' {
		sources, carries = sources[1:], append(carries, sources[0])
	}
	var v [6]uint64
	for i, operand := range sources {
		v[i] = m.read(operand)
	}
	var result uint64
	switch family, _, _ := strings.Cut(in.name, "."); {
	case family == "MOV":
		result = v[0]
	case family == "IADD3", family == "VIADD":
		result = v[0] + v[1] + v[2] + v[3] + v[4]
		for i, carry := range carries {
			m[carry] = bit(result>>32 > uint64(i))
		}
	case family == "IMAD" && has("WIDE"):
		result = uint64(extend(v[0])*extend(v[1])) + v[2]
		if sources[2] != "RZ" {
			result += m[above(sources[2])] << 32
		}
		m[above(in.operands[0])] = result >> 32
	case family == "IMAD" && !has("HI"):
		result = v[0]*v[1] + v[2] + v[3]
	case in.name == "LEA.HI.X.SX32":
		result = uint64(int64(int32(v[0]))<<v[2]>>32) + v[1] + v[3]
	case in.name == "LEA.HI":
		result = (v[2]<<32|v[0])<<v[3]>>32 + v[1]
	case family == "SEL":
		result = v[1-v[2]]
	case family == "VIMNMX", family == "IMNMX":
		result = v[bit(extend(v[0]) < extend(v[1]))^v[2]]
	case family == "LOP3" && in.operands[0][0] == 'R':
		for row := range 8 {
			result |= -(v[3] >> row & 1) & (v[0] ^ (uint64(row>>2&1) - 1)) & (v[1] ^ (uint64(row>>1&1) - 1)) & (v[2] ^ (uint64(row&1) - 1))
		}
	case in.name == "PRMT":
		for i := range 4 {
			choice := v[1] >> (4 * i)
			chosen := int8((v[2]<<32 | v[0]) >> (choice & 7 * 8))
			result |= uint64(uint8(chosen>>(choice&8))) << (8 * i)
		}
	case family == "SHF":
		result, v[1] = v[2]<<32|v[0], min(v[1], 32<<bit(has("U64") || has("S64")))
		switch {
		case has("L"):
			result <<= v[1]
		case has("S32"), has("S64"):
			result = uint64(int64(result) >> v[1])
		default:
			result >>= v[1]
		}
		result >>= 32 * bit(has("HI"))
	case family == "ISETP" && has("AND"):
		a, b, comparison := extend(v[0]), extend(v[1]), strings.Split(in.name, ".")[1]
		result = bit(map[string]bool{"LT": a < b, "LE": a <= b, "GT": a > b, "GE": a >= b, "EQ": a == b, "NE": a != b}[comparison])
		if has("EX") && a == b {
			result = v[3]
		}
		result &= v[2]
	default:
		t.Fatalf("no meaning is known for %v", in)
	}
	m[in.operands[0]] = uint64(uint32(result))
}
