package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/cli"
)

// parseSizes reads M,N,K, or for a copy one count, which it returns as M.
func (e entry) parseSizes(cmd *cobra.Command, flag string) (recipe.Size, error) {
	if e.copy != nil {
		return numberList{"a count of elements, such as 100000", 1, 1, 0}.parse(cmd, flag, e.name)
	}
	return numberList{"M,N,K, such as 200,328,192", 3, 3, 1}.parse(cmd, flag, e.name)
}

// A numberList is the form of a flag that takes up to three numbers with commas between them.
type numberList struct {
	form                   string
	fewest, most, smallest int
}

// parse returns the numbers as M, N and K, with 0 for those that are not given.
func (l numberList) parse(cmd *cobra.Command, flag, name string) (recipe.Size, error) {
	var n [3]int
	text := cmd.Flag(flag).Value.String()
	parts := strings.Split(text, ",")
	for i := 0; cmd.Flags().Changed(flag) && i < len(parts); i++ {
		value, err := strconv.ParseInt(strings.TrimSpace(parts[i]), 10, 32)
		if len(parts) < l.fewest || len(parts) > l.most || err != nil || int(value) < l.smallest {
			return recipe.Size{}, cli.Usagef("--%s is %q; %s takes %s, from %d and below 2^31", flag, text, name, l.form, l.smallest)
		}
		n[i] = int(value)
	}
	return recipe.Size{M: n[0], N: n[1], K: n[2]}, nil
}

// tuningFlags set what a PTX GEMM would otherwise choose.
type tuningFlags struct{ result *string }

var resultTypes = types{dtype.F32, dtype.F16, dtype.BF16}

func addTuningFlags(cmd *cobra.Command) tuningFlags {
	cmd.Flags().String("tile", "", "for a PTX GEMM: each block's tile, as `M,N` or M,N,K")
	cmd.Flags().String("stages", "", "for a PTX GEMM: the `COUNT` of stages in shared memory")
	cmd.Flags().String("cluster", "", "for a PTX GEMM: the cluster, as `M,N` tiles")
	return tuningFlags{choiceFlag(cmd, "result", "for a PTX GEMM: the type of C and D (default: f32)", namesOf(resultTypes))}
}

func (f tuningFlags) parse(cmd *cobra.Command, e entry) (c recipe.GEMMConfig, err error) {
	for _, flag := range []string{"result", "tile", "stages", "cluster"} {
		if cmd.Flags().Changed(flag) && e.configs == nil {
			return c, cli.Usagef("--%s is for mma, wgmma and tcgen05", flag)
		}
	}
	if names := namesOf(resultTypes); cmd.Flags().Changed("result") {
		i := slices.Index(names, *f.result)
		if i < 0 {
			return c, cli.Usagef("--result is %q; choose %s", *f.result, oneOf(names))
		}
		c.Out = resultTypes[i]
	}
	tile, tileErr := numberList{"M,N or M,N,K, such as 128,256", 2, 3, 1}.parse(cmd, "tile", e.name)
	stages, stagesErr := numberList{"one number, such as 4", 1, 1, 1}.parse(cmd, "stages", e.name)
	cluster, clusterErr := numberList{"M,N, such as 2,1", 2, 2, 1}.parse(cmd, "cluster", e.name)
	c.Tile, c.Stages, c.Cluster = tile, stages.M, recipe.Cluster{M: cluster.M, N: cluster.N}
	return c, cmp.Or(tileErr, stagesErr, clusterErr)
}
