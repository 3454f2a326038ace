package main

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/minifloat"
)

// An argument is one ARG of gpuisa run.
type argument struct {
	text  string
	class driver.Class
	// value is that of numbers or bytes, of which each element has width bytes.
	value device.Scalar
	width int
	// file is that of a buffer or a tensor map.
	file      *bufferFile
	tensorMap device.TensorMap
}

type arguments []argument

// shape returns what decides which parameters take the argument.
func (a argument) shape() driver.Shape {
	switch a.class {
	case driver.Pointer:
		return driver.ShapeOf(device.Null)
	case driver.TensorMap:
		return driver.ShapeOf(a.tensorMap)
	case driver.Bits:
		return driver.ShapeOf(a.value)
	}
	return driver.Shape{Class: a.class, Size: len(a.value), Width: a.width}
}

// A numberType is a kind of ARG such as u32.
type numberType struct {
	class driver.Class
	bits  int
	parse func(text string, bits int) (uint64, error)
}

var numberTypes = func() map[string]numberType {
	types := map[string]numberType{
		"f16": {driver.Float, 16, floatParser(minifloat.F16)}, "bf16": {driver.Float, 16, floatParser(minifloat.BF16)},
		"f32": {driver.Float, 32, floatParser(minifloat.F32)}, "f64": {driver.Float, 64, floatParser(0)},
	}
	for bits := 8; bits <= 64; bits *= 2 {
		width := strconv.Itoa(bits)
		types["u"+width] = numberType{driver.Integer, bits, parseUnsigned}
		types["s"+width] = numberType{driver.Integer, bits, parseSigned}
		types["i"+width] = types["s"+width]
		types["b"+width] = numberType{driver.Bits, bits, parseUnsigned}
	}
	return types
}()

// integerBase keeps a leading zero from meaning octal.
func integerBase(text string) int {
	if strings.ContainsAny(text, "xXbB") {
		return 0
	}
	return 10
}

func parseUnsigned(text string, bits int) (uint64, error) {
	n, err := strconv.ParseUint(text, integerBase(text), bits)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number from 0 to %d", text, uint64(math.MaxUint64)>>(64-bits))
	}
	return n, nil
}

func parseSigned(text string, bits int) (uint64, error) {
	n, err := strconv.ParseInt(text, integerBase(text), bits)
	if most := int64(math.MaxInt64) >> (64 - bits); err != nil {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, -most-1, most)
	}
	return uint64(n), nil
}

// floatParser takes a format, or 0 for f64.
func floatParser(format minifloat.Format) func(string, int) (uint64, error) {
	return func(text string, bits int) (uint64, error) {
		// An f32 is rounded straight from the text. The 16-bit types are too short for rounding twice to show.
		precision := 64
		if format == minifloat.F32 {
			precision = bits
		}
		x, err := strconv.ParseFloat(text, precision)
		if errors.Is(err, strconv.ErrSyntax) {
			return 0, fmt.Errorf("%q is not a number such as 1.5, -2e-3, 0x1p-4, inf or nan", text)
		}
		code, stored := math.Float64bits(x), x
		if format != 0 {
			code = uint64(format.FromFloat64(x))
			stored = float64(format.Float32(uint32(code)))
		}
		if err != nil || math.IsInf(stored, 0) && !math.IsInf(x, 0) {
			return 0, fmt.Errorf("%s is too large for the type; write inf to mean infinity", text)
		}
		return code, nil
	}
}

func parseArguments(texts []string) (arguments, error) {
	args := make(arguments, len(texts))
	for i, text := range texts {
		args[i].text = text
		if err := args[i].parse(); err != nil {
			return nil, cli.Usagef("argument %d, %q: %w", i+1, text, err)
		}
	}
	return args, nil
}

func (a *argument) parse() (err error) {
	kind, rest, _ := strings.Cut(a.text, ":")
	if t, ok := numberTypes[kind]; ok {
		a.class, a.width = t.class, t.bits/8
		for text := range strings.SplitSeq(rest, ",") {
			code, err := t.parse(text, t.bits)
			if err != nil {
				return err
			}
			a.value = append(a.value, binary.LittleEndian.AppendUint64(nil, code)[:a.width]...)
		}
		return nil
	}
	switch {
	case a.text == "null":
		a.class = driver.Pointer
	case kind == "bytes":
		a.class, a.width = driver.Bits, 1
		if a.value, err = hex.DecodeString(rest); err != nil || rest == "" {
			return errors.New("write two hexadecimal digits for each byte, as in bytes:01ff")
		}
	case kind == "map":
		a.class = driver.TensorMap
		return a.parseTensorMap(rest)
	case slices.Contains(im2colKinds, kind):
		a.class = driver.TensorMap
		return a.parseIm2col(kind, rest)
	default:
		a.class = driver.Pointer
		a.file, err = parseBuffer(a.text)
	}
	return err
}

var mapSwizzles = map[string]layout.Swizzle{"0": layout.SwizzleNone, "32": layout.Swizzle32B, "64": layout.Swizzle64B, "128": layout.Swizzle128B}

// parseTensorMap reads a map of a dense tensor.
func (a *argument) parseTensorMap(text string) (err error) {
	fields, m := strings.SplitN(text, ":", 5), &a.tensorMap
	if len(fields) < 5 {
		return errors.New("write map:TYPE:DIMS:BOX:SWIZZLE:BUFFER, as in map:bf16:512,256:64,128:128:in:a.bin")
	}
	kind, err := parseMapType(fields[0])
	if err != nil {
		return err
	}
	m.Element, m.FlushDenormals, m.Padded = kind.Element, kind.FlushDenormals, kind.Padded
	if m.Dims, err = parseCounts(fields[1]); err != nil {
		return err
	}
	if m.Box, err = parseCounts(fields[2]); err != nil {
		return err
	}
	var known bool
	if m.Swizzle, known = mapSwizzles[fields[3]]; !known {
		return fmt.Errorf("the swizzle is %q; it must be 0, 32, 64 or 128", fields[3])
	}
	bytes := float64(m.Element.Bits()) / 8
	for _, n := range m.Dims {
		if bytes *= float64(n); bytes > cli.MaxInput {
			return fmt.Errorf("the tensor is larger than the limit of %d MiB", cli.MaxInput>>20)
		}
		m.Strides = append(m.Strides, int(math.Ceil(bytes)))
	}
	if a.file, err = parseBuffer(fields[4]); err != nil {
		return err
	}
	last := len(m.Strides) - 1
	a.file.least, m.Strides = m.Strides[last], m.Strides[:last]
	return nil
}

// im2colKinds has the kind of ARG for each device.Im2colMode.
var im2colKinds = []string{device.Im2colAll: "im2col", device.Im2colW: "im2col-w", device.Im2colW128: "im2col-w128"}

// parseIm2col reads a map of dense images: the corners and steps of a filter, and then what any map has.
func (a *argument) parseIm2col(kind, text string) error {
	fields := strings.SplitN(text, ":", 8)
	if len(fields) < 8 {
		return fmt.Errorf("write %s:LOWER:UPPER:STEPS:TYPE:DIMS:BOX:SWIZZLE:BUFFER, as in %[1]s:-1:-1:2:f16:64,100,8:64,128:128:in:a.bin", kind)
	}
	var corners [2][]int
	for i := range corners {
		for part := range strings.SplitSeq(fields[i], ",") {
			n, err := parseSigned(part, 16)
			if err != nil {
				return err
			}
			corners[i] = append(corners[i], int(int16(n)))
		}
	}
	steps, err := parseCounts(fields[2])
	if err != nil {
		return err
	}
	if err := a.parseTensorMap(strings.Join(fields[3:], ":")); err != nil {
		return err
	}
	m := &a.tensorMap
	if len(m.Dims) != len(steps)+2 {
		return fmt.Errorf("STEPS has %d numbers, so DIMS must have %d: the channels, one for each step, and the images", len(steps), len(steps)+2)
	}
	m.ElementStrides = slices.Concat([]int{1}, steps, []int{1})
	m.Im2col = &device.Im2col{Mode: device.Im2colMode(slices.Index(im2colKinds, kind)), Lower: corners[0], Upper: corners[1]}
	return nil
}

// parseMapType takes the name of an element type, or one of those that only tensor maps have.
func parseMapType(name string) (nvidia.MapType, error) {
	var names []string
	for _, t := range dtype.All() {
		if names = append(names, t.String()); t.String() == name {
			return nvidia.MapType{Element: t, Padded: t.Bits() == 6}, nil
		}
	}
	for _, kind := range nvidia.MapTypes {
		if kind.Name == name {
			return kind, nil
		}
		if !slices.Contains(names, kind.Name) {
			names = append(names, kind.Name)
		}
	}
	return nvidia.MapType{}, fmt.Errorf("a tensor map has no type %q; choose %s", name, oneOf(names))
}

// completeArguments offers files for FILE, and then the kinds of ARG.
func completeArguments(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 || strings.Contains(typed, ":") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	kinds := []string{"null"}
	for _, kind := range slices.Concat(slices.Sorted(maps.Keys(numberTypes)), []string{"bytes", "in", "out", "inout", "map"}, im2colKinds) {
		kinds = append(kinds, kind+":")
	}
	return slices.DeleteFunc(kinds, func(kind string) bool { return !strings.HasPrefix(kind, typed) }),
		cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
}
