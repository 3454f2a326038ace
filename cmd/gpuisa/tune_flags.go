package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/internal/cli"
)

// problemFlags describe the GEMMs to tune, but for their sizes.
type problemFlags struct {
	transposed        *string
	constant, strided *bool
}

var (
	activationTypes = []dtype.Type{dtype.BF16, dtype.F16}
	transpositions  = []string{"a", "b", "both"}
)

func gemmTypes() []dtype.Type {
	entries := recipe.Catalogue()
	return entries[slices.IndexFunc(entries, func(e recipe.Entry) bool { return e.Name == "gemm" })].Types
}

func addProblemFlags(cmd *cobra.Command) problemFlags {
	choiceFlag(cmd, "type", "the type of A and B (default: bf16)", namesOf(gemmTypes()))
	choiceFlag(cmd, "result", "the type of D (default: f32, or i32 for integers)", namesOf(resultTypes))
	choiceFlag(cmd, "activations", "the type of A where B is int4 (default: bf16)", namesOf(activationTypes))
	cmd.Flags().String("batch", "", "the `COUNT` of products in a batch")
	cmd.Flags().String("groups", "", "the `COUNT` of groups, which share the M rows evenly")
	cmd.MarkFlagsMutuallyExclusive("batch", "groups")
	return problemFlags{
		transposed: choiceFlag(cmd, "transposed", "the operand whose K is not contiguous: "+oneOf(transpositions), transpositions),
		constant:   cmd.Flags().Bool("constant", false, "B is declared constant, as Weights are"),
		strided:    cmd.Flags().Bool("strided", false, "the operands are parts of larger tensors, or β is not 1"),
	}
}

// chosenType returns 0 for a flag that is not given.
func chosenType(cmd *cobra.Command, flag string, choices []dtype.Type) (dtype.Type, error) {
	name := cmd.Flag(flag).Value.String()
	if i := slices.Index(namesOf(choices), name); i >= 0 {
		return choices[i], nil
	} else if cmd.Flags().Changed(flag) {
		return 0, cli.Usagef("--%s is %q; choose %s", flag, name, oneOf(namesOf(choices)))
	}
	return 0, nil
}

// parse checks every size before the first is timed.
func (f problemFlags) parse(cmd *cobra.Command, sizes []string) (c recipe.GEMMConfig, shapes []tune.Shape, _ error) {
	var errType, errResult, errActivations error
	c.Type, errType = chosenType(cmd, "type", gemmTypes())
	c.Out, errResult = chosenType(cmd, "result", resultTypes)
	c.Activations, errActivations = chosenType(cmd, "activations", activationTypes)
	count := numberList{"one number, such as 8", 1, 1, 1}
	batch, errBatch := count.parse(cmd, "batch", "tune")
	groups, errGroups := count.parse(cmd, "groups", "tune")
	switch err := cmp.Or(errType, errResult, errActivations, errBatch, errGroups); {
	case err != nil:
		return c, nil, err
	case c.Activations != 0 && c.Type != dtype.Int4:
		return c, nil, cli.Usagef("--activations is for --type int4")
	case cmd.Flags().Changed("transposed") && !slices.Contains(transpositions, *f.transposed):
		return c, nil, cli.Usagef("--transposed is %q; choose %s", *f.transposed, oneOf(transpositions))
	}
	shape := tune.Shape{Batch: slices.Concat(batch, groups, []int{1})[0], Form: recipe.Form{
		TransposedA: *f.transposed == "a" || *f.transposed == "both", TransposedB: *f.transposed == "b" || *f.transposed == "both",
		Strided: *f.strided, Grouped: groups != nil, ConstantB: *f.constant,
	}}
	for _, text := range sizes {
		// MxNxK is taken too, since sizes are printed so.
		if _, err := fmt.Sscanf(strings.ReplaceAll(text, "x", ",")+"\n", "%d,%d,%d\n", &shape.M, &shape.N, &shape.K); err != nil {
			return c, nil, cli.Usagef("%q is no size; give M,N,K, such as 4096,4096,4096", text)
		}
		if err := shape.Validate(); err != nil {
			return c, nil, cli.Usagef("%w", err)
		}
		shapes = append(shapes, shape)
	}
	return c, shapes, nil
}
