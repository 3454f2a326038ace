package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/cli"
)

// parseSizes reads the numbers that make a problem of an entry's operation.
func parseSizes(cmd *cobra.Command, flag string, e recipe.Entry) ([]int, error) {
	names, sample := e.Operation.Sizes, e.Operation.Samples[0]
	form := strings.Join(names, ",") + ", such as " + strings.ReplaceAll(strings.Trim(fmt.Sprint(sample), "[]"), " ", ",")
	return numberList{form, len(names), len(names), 0}.parse(cmd, flag, e.Name)
}

// A numberList is the form of a flag that takes numbers with commas between them.
type numberList struct {
	form                   string
	fewest, most, smallest int
}

// parse returns nil if the flag is not given, and otherwise the most numbers, with 0 for those that are left out.
func (l numberList) parse(cmd *cobra.Command, flag, name string) ([]int, error) {
	if !cmd.Flags().Changed(flag) {
		return nil, nil
	}
	numbers, text := make([]int, l.most), cmd.Flag(flag).Value.String()
	parts := strings.Split(text, ",")
	for i, part := range parts {
		value, err := strconv.ParseInt(strings.TrimSpace(part), 10, 32)
		if len(parts) < l.fewest || len(parts) > l.most || err != nil || int(value) < l.smallest {
			return nil, cli.Usagef("--%s is %q; %s takes %s, from %d and below 2^31", flag, text, name, l.form, l.smallest)
		}
		numbers[i] = int(value)
	}
	return numbers, nil
}

// tuningFlags set what a recipe would otherwise choose.
type tuningFlags struct{ result *string }

var resultTypes = []dtype.Type{dtype.F32, dtype.F16, dtype.BF16, dtype.I32}

func addTuningFlags(cmd *cobra.Command) tuningFlags {
	cmd.Flags().String("tile", "", "each block's tile, as `M,N` or M,N,K")
	cmd.Flags().String("stages", "", "the `COUNT` of stages in shared memory")
	cmd.Flags().String("cluster", "", "the cluster, as `M,N` tiles")
	cmd.Flags().Bool("causal", false, "hide from each query the keys after it")
	cmd.Flags().String("window", "", "hide the keys that are `COUNT` positions away or more")
	return tuningFlags{choiceFlag(cmd, "result", "the type of C and D (default: f32, or i32 for integers)", namesOf(resultTypes))}
}

func (f tuningFlags) parse(cmd *cobra.Command, e recipe.Entry) (c recipe.Request, err error) {
	for _, flag := range []string{"result", "tile", "stages", "cluster", "causal", "window"} {
		if cmd.Flags().Changed(flag) && !slices.Contains(e.Operation.Options, flag) {
			return c, cli.Usagef("%s has no --%s", e.Name, flag)
		}
	}
	if names := namesOf(resultTypes); cmd.Flags().Changed("result") {
		i := slices.Index(names, *f.result)
		if i < 0 {
			return c, cli.Usagef("--result is %q; choose %s", *f.result, oneOf(names))
		}
		c.Out = resultTypes[i]
	}
	tile, tileErr := numberList{"M,N or M,N,K, such as 128,256", 2, 3, 1}.parse(cmd, "tile", e.Name)
	stages, stagesErr := numberList{"one number, such as 4", 1, 1, 1}.parse(cmd, "stages", e.Name)
	cluster, clusterErr := numberList{"M,N, such as 2,1", 2, 2, 1}.parse(cmd, "cluster", e.Name)
	window, windowErr := numberList{"one number, such as 4096", 1, 1, 1}.parse(cmd, "window", e.Name)
	if window != nil {
		c.Window = window[0]
	}
	c.Causal, err = cmd.Flags().GetBool("causal")
	if tile != nil {
		c.Tile = recipe.Size{M: tile[0], N: tile[1], K: tile[2]}
	}
	if stages != nil {
		c.Stages = stages[0]
	}
	if cluster != nil {
		c.Cluster = recipe.Cluster{M: cluster[0], N: cluster[1]}
	}
	return c, cmp.Or(err, tileErr, stagesErr, clusterErr, windowErr)
}
