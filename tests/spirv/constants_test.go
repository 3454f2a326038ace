package spirv_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// TestConstantsMatchTheGrammar reads the JSON without the generator, and finds
// each name of each enumerant among the Go constants and in the tables.
func TestConstantsMatchTheGrammar(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile(filepath.Join(testtool.Root(t), path))
		testfiles.Must(t, err)
		return string(data)
	}
	constants := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^const (\w+) (?:\w+ )?= (\w+)$`).FindAllStringSubmatch(read("isa/spirv/z_operand_kinds_gen.go"), -1) {
		if constants[match[1]] = match[2]; constants[match[2]] != "" {
			constants[match[1]] = constants[match[2]]
		}
	}
	count := 0
	for _, kind := range gjson.Get(read("grammar/spirv.core.grammar.json"), "operand_kinds").Array() {
		kindName := kind.Get("kind").Str
		for _, enumerant := range kind.Get("enumerants").Array() {
			want, err := strconv.ParseUint(enumerant.Get("value").String(), 0, 32)
			testfiles.Must(t, err)
			for _, name := range append(enumerant.Get("aliases").Array(), enumerant.Get("enumerant")) {
				count++
				constant := kindName + strings.ToUpper(name.Str[:1]) + name.Str[1:]
				if got, err := strconv.ParseUint(constants[constant], 0, 32); err != nil || got != want {
					t.Errorf("%s is %q, want %d", constant, constants[constant], want)
				}
				table := spirv.Core().Kind(kindName)
				if row := table.EnumerantNamed(name.Str); row == nil || row != table.Enumerant(uint32(want)) {
					t.Errorf("the table of %s does not have %s as %d", kindName, name.Str, want)
				}
			}
		}
	}
	if count != len(constants) {
		t.Errorf("the grammar has %d names, the package %d constants", count, len(constants))
	}
}
