package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/gen/ptxgen"
	"github.com/gpuisa/gpuisa/gen/source"
	"github.com/gpuisa/gpuisa/gen/spirvgen"
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/near"
)

func newDocCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doc NAME",
		Short: "Show an instruction's forms, what they need, and its Go struct",
		Long: `Show an instruction's forms, what they need, and its Go struct.

For PTX, NAME is a heading of the manual, a spelling with modifiers, a special
register or a directive. For SPIR-V, it is an opcode by name or number, an
extended instruction, an operand kind or an enumerant. Names in Go work too.`,
		Example: `  gpuisa doc wgmma.mma_async
  gpuisa doc ld.global.f32
  gpuisa doc %laneid
  gpuisa doc OpLoad
  gpuisa doc glsl.Sqrt
  gpuisa doc StorageClass`,
		Args: cli.Args("NAME"),
	}
	overlays := overlayFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		defer pauseCollector()()
		manual, err := loadManual(*overlays)
		if err != nil {
			return err
		}
		text, err := manual.show(args[0])
		if err == nil {
			_, err = io.WriteString(cmd.OutOrStdout(), text)
		}
		return err
	}
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		manual, err := loadManual(*overlays)
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		names := slices.DeleteFunc(slices.Sorted(manual.names), func(name string) bool { return !strings.HasPrefix(name, prefix) })
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}

// manual is the reference pages of both instruction sets, those of PTX first.
type manual struct {
	ptx   *ptxgen.Model
	pages []source.Page
}

func loadManual(overlayPaths []string) (*manual, error) {
	files, err := source.BuiltIn("")
	if err != nil {
		return nil, err
	}
	ptxModel, err := ptxgen.Load(files)
	if err != nil {
		return nil, err
	}
	spirvModel, err := spirvgen.Load(files)
	if err != nil {
		return nil, err
	}
	overlays := make([]source.File, len(overlayPaths))
	for i, path := range overlayPaths {
		if overlays[i], err = source.ReadFile(path); err != nil {
			return nil, err
		}
	}
	spirvPages, err := spirvModel.Pages(overlays...)
	return &manual{ptxModel, append(ptxModel.Pages(), spirvPages...)}, err
}

// names yields the names that are worth suggesting.
func (m *manual) names(yield func(string) bool) {
	for _, page := range m.pages {
		names := page.Spellings
		if len(names) == 0 {
			names = []string{page.Name}
		}
		for _, name := range names {
			if !yield(name) {
				return
			}
		}
	}
}

// show returns the best page for a name, and mentions the others that have it.
func (m *manual) show(name string) (string, error) {
	pages := m.find(name)
	if len(pages) == 0 {
		return "", fmt.Errorf("nothing in PTX or SPIR-V is named %q%s%s", name, m.badModifier(name), m.hint(name))
	}
	var others []string
	for _, page := range pages[1:] {
		others = append(others, page.Name)
	}
	return pages[0].Text() + source.Section("See also", others...), nil
}

// find returns the pages that have a name, the best first.
func (m *manual) find(name string) []source.Page {
	var own, spelled, also, otherCase []source.Page
	sameLetters := func(other string) bool { return strings.EqualFold(name, other) }
	for _, page := range m.pages {
		switch {
		case page.Name == name:
			own = append(own, page)
		case slices.Contains(page.Spellings, name):
			spelled = append(spelled, page)
		case slices.Contains(page.Also, name):
			also = append(also, page)
		case sameLetters(page.Name) || slices.ContainsFunc(page.Spellings, sameLetters):
			otherCase = append(otherCase, page)
		}
	}
	if pages := slices.Concat(own, spelled, also); len(pages) > 0 {
		return pages
	}
	return append(m.ptx.PagesFor(name), otherCase...)
}

// mostModifiers bounds the work for a name with many dots.
const mostModifiers = 16

// badModifier names the first modifier of a PTX spelling that no form has with those before it.
func (m *manual) badModifier(name string) string {
	words := strings.SplitN(name, ".", mostModifiers)
	for end := len(words) - 1; end > 0; end-- {
		known := strings.Join(words[:end], ".")
		if len(m.ptx.PagesFor(known)) > 0 || slices.ContainsFunc(m.ptx.Instructions, func(in *ptxgen.Instruction) bool { return in.Root == known }) {
			return fmt.Sprintf("; no form of %s has %q", known, "."+words[end])
		}
	}
	return ""
}

// hint suggests names near to one, or else near to it without its last modifiers.
func (m *manual) hint(name string) string {
	const suggestions = 8
	names := slices.Collect(m.names)
	if qualifier, _, isQualified := strings.Cut(name, "."); isQualified { // as glsl.Sqrt and Decoration.Binding are
		for _, page := range m.pages {
			for _, other := range page.Also {
				if strings.HasPrefix(other, qualifier+".") {
					names = append(names, other)
				}
			}
		}
	}
	words := strings.SplitN(name, ".", mostModifiers)
	for ; len(words) > 0; words = words[:len(words)-1] {
		if hint := near.Hint(strings.Join(words, "."), slices.Values(names), suggestions); hint != "" {
			return hint
		}
	}
	return "; see gpuisa doc --help for the kinds of name"
}
