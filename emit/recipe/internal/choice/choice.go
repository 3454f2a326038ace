// Package choice has the checks and the errors that every family's configs share.
package choice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device"
)

// Offered returns an error that wraps device.ErrUnsupported unless a family has what was asked for.
func Offered[T comparable](family, what string, value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%w: %s has no %s %v; choose %s", device.ErrUnsupported, family, what, value, List(choices))
}

// Among returns an error unless a number of a config is one of the choices.
func Among(name string, n int, choices ...int) error {
	if !slices.Contains(choices, n) {
		return fmt.Errorf("%s must be %s", name, List(choices))
	}
	return nil
}

// Within returns an error unless a number of a config lies in a range.
func Within(name string, n, least, most int) error {
	if n < least || n > most {
		return fmt.Errorf("%s is %d; it must be %d to %d", name, n, least, most)
	}
	return nil
}

// OrElse returns the value that was asked for, or if that is zero the choices.
func OrElse[T comparable](asked T, choices ...T) []T {
	var zero T
	if asked != zero {
		return []T{asked}
	}
	return choices
}

// Candidates gathers the configs that fit, and keeps the first refusal in case none does.
type Candidates[Config any] struct {
	all     []Config
	refusal error
}

// Add keeps a config unless it has an error.
func (c *Candidates[Config]) Add(config Config, err error) {
	if err == nil {
		c.all = append(c.all, config)
	} else if c.refusal == nil {
		c.refusal = err
	}
}

// Result returns the configs, or if there are none why the first was refused.
func (c *Candidates[Config]) Result() ([]Config, error) {
	if len(c.all) == 0 {
		return nil, c.refusal
	}
	return c.all, nil
}

// List returns a text such as "1, 2 or 4".
func List[T any](choices []T) string {
	names := Names(choices)
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " or " + names[last]
	}
	return strings.Join(names, "")
}

// Names returns each value as text.
func Names[T any](values []T) (names []string) {
	for _, value := range values {
		names = append(names, fmt.Sprint(value))
	}
	return names
}
