package check

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/tensor"
)

// A Report is what was found in a kernel that passed.
type Report struct {
	// Compared of the Total elements were compared with the reference. All were seen to be written.
	Compared, Total int
	// MaxError is the largest difference from the reference, and MaxValue the reference's largest magnitude.
	MaxError, MaxValue float64
}

// String returns the report as one line.
func (r Report) String() string {
	if r.MaxError == 0 {
		return fmt.Sprintf("%d of %d elements compared, all exact", r.Compared, r.Total)
	}
	return fmt.Sprintf("%d of %d elements compared, max error %.3g on values up to %.3g", r.Compared, r.Total, r.MaxError, r.MaxValue)
}

// And returns the report of two outputs together.
func (r Report) And(other Report) Report {
	return Report{r.Compared + other.Compared, r.Total + other.Total, max(r.MaxError, other.MaxError), max(r.MaxValue, other.MaxValue)}
}

// A Comparison holds the elements of one output against a reference.
type Comparison struct {
	name   string
	got    tensor.Host
	report Report
	wrong  int
	first  error
}

// Compare starts a comparison of an output from [Run].
func Compare(name string, got tensor.Host) *Comparison {
	return &Comparison{name: name, got: got, report: Report{Total: got.Count()}}
}

// Written looks for poison and NaNs in the whole output, for a reference that takes only a sample.
func (c *Comparison) Written() *Comparison {
	poisoned := float32(tensor.Dense(c.got.Type()).Over(bytes.Repeat([]byte{Poison}, 8)).At())
	values := c.got.Values()
	if i := slices.IndexFunc(values, func(v float32) bool { return v == poisoned || v != v }); i >= 0 && c.first == nil {
		index := c.got.Shape()
		for axis, n := range slices.Backward(index) {
			index[axis], i = i%n, i/n
		}
		c.first = fmt.Errorf("%w: %s was never written, or is NaN", ErrWrong, c.element(index))
	}
	return c
}

func (c *Comparison) element(index []int) string {
	text := c.name
	for _, i := range index {
		text += fmt.Sprintf("[%d]", i)
	}
	return text
}

// Near is Between for a value that may be off by slack either way.
func (c *Comparison) Near(want, slack float64, index ...int) {
	if math.IsInf(want, 0) {
		slack = 0
	}
	c.Between(want-slack, want, want+slack, index...)
}

// Between accepts an element only if it is the rounding of a value from low to high, or NaN where that is wanted.
// A narrow output so adds no slack of its own.
func (c *Comparison) Between(low, want, high float64, index ...int) {
	if format := c.got.Type().Format(); format != 0 {
		low, high = float64(format.Float32(format.FromFloat64(low))), float64(format.Float32(format.FromFloat64(high)))
	}
	got := c.got.At(index...)
	switch c.report.Compared++; {
	case !(got >= low && got <= high) && !(math.IsNaN(got) && math.IsNaN(want)):
		if c.wrong++; c.first == nil {
			c.first = fmt.Errorf("%w: %s is %.9g, want %.9g", ErrWrong, c.element(index), got, want)
		}
	case !math.IsNaN(got) && !math.IsInf(got, 0):
		c.report.MaxError, c.report.MaxValue = max(c.report.MaxError, math.Abs(got-want)), max(c.report.MaxValue, math.Abs(want))
	}
}

// Result returns the report, or an error that names the first wrong element.
func (c *Comparison) Result() (Report, error) {
	if c.first != nil {
		return Report{}, fmt.Errorf("%w; %d of %d elements compared are wrong", c.first, c.wrong, c.report.Compared)
	}
	return c.report, nil
}
