package sim

import (
	"fmt"
	"slices"
)

// Ignorable lists the faults that Config.Ignore takes: those after which a kernel can run on.
func Ignorable() []Fault {
	return []Fault{
		Race,
		GlobalRace,
		StreamRace,
		MissingWait,
		MissingFence,
		MissingProxyFence,
		DivergentBarrier,
		DivergentBranch,
		Leak,
		Undefined,
		SliceOverrun,
		VariableOverrun,
		RaggedStore,
		TargetLimit,
	}
}

// broad returns the fault of which this one is a narrower kind, or else the fault itself.
func (f Fault) broad() Fault {
	switch f {
	case SliceOverrun, VariableOverrun, RaggedStore:
		return OutOfBounds
	case GlobalRace, StreamRace:
		return Race
	case MissingProxyFence:
		return MissingFence
	}
	return f
}

func (c *Config) checkIgnored() error {
	for _, f := range c.Ignore {
		if !slices.Contains(Ignorable(), f) {
			return fmt.Errorf("sim.Config.Ignore has %q; it takes only %q", string(f), Ignorable())
		}
	}
	return nil
}

// ignores reports whether the user has switched off a kind of report.
func (c *Config) ignores(f Fault) bool {
	return slices.Contains(c.Ignore, f) || slices.Contains(c.Ignore, f.broad())
}

func (p *program) ignores(f Fault) bool { return p.gpu.config.ignores(f) }

// raise stops the launch with a report, unless its kind is switched off. Its callers must be able to go on.
func (p *program) raise(r *Report) {
	if !p.ignores(r.Fault) {
		panic(r)
	}
}

// complain is fail for a fault that can be switched off.
func (w *warp) complain(lane int, fault Fault, format string, args ...any) {
	if !w.launch.ignores(fault) {
		w.fail(lane, fault, format, args...)
	}
}
