package portable_test

import (
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
)

func rowEntries() []recipe.Entry {
	return slices.DeleteFunc(recipe.Catalogue(), func(e recipe.Entry) bool { return !slices.Equal(e.Operation.Sizes, []string{"ROWS", "COLUMNS"}) })
}

// verify takes the default candidate, or the one with the smallest blocks.
func verify(t *testing.T, d device.Device, e recipe.Entry, typ dtype.Type, candidate int, sizes ...int) {
	t.Helper()
	c := ok(e.Candidates(recipe.Request{Device: d.Info(), Type: typ, Sizes: sizes}))(t)[candidate]
	if report, err := ok(c.Build())(t).Verify(t.Context(), d, sizes); err != nil || report.Compared != report.Total {
		t.Errorf("%s of %v at %v, %s: %v, %v", e.Name, typ, sizes, c.Config, report, err)
	}
}

func TestRowRecipesOnEveryDevice(t *testing.T) {
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		for i, e := range rowEntries() {
			// Each recipe meets another way of sharing its rows.
			sizes := [][]int{{3, 1032}, {5, 24}, {2, 4104}}[i%3]
			verify(t, d, e, e.Types[i%2], 1, sizes...)
		}
	})
}

func TestTheLargestBlocksFitLavapipe(t *testing.T) {
	verify(t, drivers.Lavapipe(t), rowEntries()[0], dtype.F32, 0, 1, 20_000)
}

func TestRowRecipesAtAwkwardSizes(t *testing.T) {
	d := sim.Config{}.Open()
	for _, e := range rowEntries() {
		for i, sizes := range [][]int{{0, 8}, {3, 0}, {1, 1}, {1, 2}, {9, 7}, {35, 64}, {4, 256}, {2, 1001}, {1, 4096}, {2, 2200}, {2, 4099}, {1, 5000}} {
			if e.Name == "rotary" && sizes[1]%2 != 0 || e.Name == "argmax" && sizes[1] == 0 {
				continue
			}
			verify(t, d, e, e.Types[i%3], i%2|i/10, sizes...)
		}
	}
}
