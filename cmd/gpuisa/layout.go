package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/layout"
)

func newLayoutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "layout NAME [PART]",
		Short: "Draw which thread holds which element, or where a swizzle puts it",
		Long: `Draw which thread holds which element, or where a swizzle puts it.

NAME is an instruction with as many of its modifiers as matter: mma, wgmma,
their sparse forms, ldmatrix, stmatrix, tcgen05.ld or tcgen05.st. PART is one
of its operands. Or NAME is swizzle, and PART is none, 32B, 64B, 128B or
128B-atom32B. With no PART, all are drawn.`,
		Example: `  gpuisa layout mma.m16n8k16.bf16 a
  gpuisa layout wgmma.m64n16k16.bf16 d -o sums.svg
  gpuisa layout ldmatrix.x4.trans
  gpuisa layout swizzle 128B`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				return nil
			}
			return cli.Args("NAME")(cmd, args)
		},
	}
	output := cli.OutputFlag(cmd)
	svg := cmd.Flags().Bool("svg", false, "write SVG, as an -o that ends in .svg does")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		pictures, err := picturesOf(args[0], args[1:])
		if err != nil {
			return err
		}
		if *svg || strings.EqualFold(filepath.Ext(*output), ".svg") {
			return cli.Write(cmd, *output, drawSVG(pictures))
		}
		return cli.Write(cmd, *output, drawText(pictures))
	}
	return cmd
}

// picturesOf returns the pictures of a name: all, or the one part that is wanted.
func picturesOf(name string, wanted []string) (pictures []picture, err error) {
	if name == "swizzle" {
		pictures = swizzlePictures()
	} else if v, err := variantNamed(name); err != nil {
		return nil, err
	} else {
		pictures = variantPictures(v)
	}
	if len(wanted) == 0 {
		return pictures, nil
	}
	var parts []string
	for _, p := range pictures {
		if parts = append(parts, p.part); strings.EqualFold(p.part, wanted[0]) {
			return []picture{p}, nil
		}
	}
	return nil, fmt.Errorf("%s has no layout for %q; it has %s", name, wanted[0], strings.Join(parts, ", "))
}

// swizzlePictures draw shared memory as its banks do, in lines of 128 bytes.
func swizzlePictures() (pictures []picture) {
	const lines, lineBytes, chunkBytes = 8, 128, 16
	for s := layout.SwizzleNone; s.Valid(); s++ {
		p := picture{
			part: strings.Replace(s.String(), " with 32B atoms", "-atom32B", 1), title: fmt.Sprintf("swizzle %v", s),
			legend:  fmt.Sprintf("A line is the 32 banks. A cell is 16 bytes: row:chunk of a tile whose rows have %d bytes.", s.Bytes()),
			rowStep: lineBytes, columnStep: chunkBytes,
		}
		var cells []cell
		for address := uint32(0); address < lines*lineBytes; address += chunkBytes {
			from := int(s.Apply(address))
			cells = append(cells, cell{fmt.Sprintf("%d:%d", from/s.Bytes(), from%s.Bytes()/chunkBytes), from % s.Bytes() / chunkBytes})
		}
		p.cells = slices.Collect(slices.Chunk(cells, lineBytes/chunkBytes))
		pictures = append(pictures, p)
	}
	return pictures
}
