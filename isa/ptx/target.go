package ptx

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Version is a version of the PTX language, such as [PTX80].
type Version uint16

// String returns the version as .version spells it, such as "8.0".
func (v Version) String() string {
	return strconv.Itoa(int(v/100)) + "." + strconv.Itoa(int(v%100))
}

// Versions returns every version, oldest first.
func Versions() []Version { return slices.Clone(versions[:]) }

// ParseVersion returns the version spelled like "8.0".
func ParseVersion(text string) (Version, error) {
	major, minor, _ := strings.Cut(text, ".")
	high, _ := strconv.Atoi(major)
	low, _ := strconv.Atoi(minor)
	if v := Version(100*high + low); slices.Contains(versions[:], v) && v.String() == text {
		return v, nil
	}
	return 0, fmt.Errorf("unknown PTX version %q; the newest is %v", text, versions[len(versions)-1])
}

// Target is a GPU architecture, such as [SM90a]. Targets are not ordered: see [Target.Has].
type Target uint8

type targetRow struct {
	name   string
	number uint16
	suffix byte // 'a', 'f' or 0
	family string
	since  Version

	sharedBytes, paramBytes, constBytes int
}

func (t Target) row() *targetRow {
	if int(t) >= len(targetRows) {
		t = 0
	}
	return &targetRows[t]
}

// String returns the target as .target spells it, such as "sm_90a".
func (t Target) String() string { return t.row().name }

// Number returns the compute capability times ten: 90 for sm_90 and sm_90a.
func (t Target) Number() int { return int(t.row().number) }

// Since returns the first version of PTX that has the target.
func (t Target) Since() Version { return t.row().since }

// Limit returns the most bytes that a kernel may declare in [Shared] or [Param], or a module in [Const].
// Dynamic shared memory does not count. A space with no such limit gives [math.MaxInt].
func (t Target) Limit(space Space) int {
	limit := 0
	switch row := t.row(); space {
	case Shared:
		limit = row.sharedBytes
	case Param:
		limit = row.paramBytes
	case Const:
		limit = row.constBytes
	}
	return cmp.Or(limit, math.MaxInt)
}

// Has reports whether code for t may use what the manual grants to other. A plain
// target grants to all later ones, an "a" target to itself alone, and an "f" target
// to the "a" and "f" targets of its family from there on.
func (t Target) Has(other Target) bool {
	have, want := t.row(), other.row()
	switch want.suffix {
	case 'a':
		return t == other
	case 'f':
		return have.suffix != 0 && have.family == want.family && have.number >= want.number
	}
	return have.number >= want.number
}

// Targets returns every target, in the order of their numbers.
func Targets() []Target {
	all := make([]Target, len(targetRows)-1)
	for i := range all {
		all[i] = Target(i + 1)
	}
	slices.SortStableFunc(all, func(a, b Target) int { return a.Number() - b.Number() })
	return all
}

// ParseTarget returns the target spelled like "sm_90a".
func ParseTarget(name string) (Target, error) {
	for t := Target(1); int(t) < len(targetRows); t++ {
		if t.String() == name {
			return t, nil
		}
	}
	var names []string
	for _, t := range Targets() {
		names = append(names, t.String())
	}
	return 0, fmt.Errorf("unknown target %q; the targets are %s", name, strings.Join(names, ", "))
}

// platform is a range of versions on a range of targets. Zero fields set no limit.
type platform struct {
	since, before Version
	target        Target
	below         uint16 // a target number
	with, without string // options of .target
	narrow        bool   // addresses have 32 bits
}

func (p *platform) includes(m *Module) bool {
	t, options := m.target, m.TargetOptions
	return t.Has(p.target) && (p.below == 0 || t.row().number < p.below) && (!p.narrow || m.AddressSize != 64) &&
		(p.with == "" || slices.Contains(options, p.with)) && (p.without == "" || !slices.Contains(options, p.without))
}

// describe puts the platform's limits into words. The caller gives the words for its target.
func (p platform) describe(targets string) string {
	var limits []string
	if targets != "" {
		limits = append(limits, targets)
	}
	if p.below != 0 {
		limits = append(limits, fmt.Sprintf("a target before sm_%d", p.below))
	}
	if p.since != 0 {
		limits = append(limits, fmt.Sprintf("PTX %v or later", p.since))
	}
	if p.before != 0 {
		limits = append(limits, fmt.Sprintf("PTX before %v", p.before))
	}
	if p.with != "" {
		limits = append(limits, "the .target option "+p.with)
	}
	if p.without != "" {
		limits = append(limits, "no .target option "+p.without)
	}
	if p.narrow {
		limits = append(limits, ".address_size 32")
	}
	return strings.Join(limits, " with ")
}

// need is met by any one of its platforms.
type need []platform

// Since returns the first version of PTX that has the variant on any target.
func (v *Variant) Since() Version {
	since := versions[0]
	for _, n := range v.needs {
		first := Version(math.MaxUint16)
		for _, p := range n {
			first = min(first, max(p.since, p.target.Since()))
		}
		since = max(since, first)
	}
	return since
}

// String names every a and f target that will do, once for platforms that differ in nothing else.
func (n need) String() string {
	var texts []string
	for i, p := range n {
		switch {
		case p.target == 0:
			texts = append(texts, p.describe(""))
		case p.target.row().suffix == 0:
			texts = append(texts, p.describe(p.target.String()+" or later"))
		case !slices.ContainsFunc(n[:i], p.isSibling):
			var names []string
			for _, t := range Targets() {
				if slices.ContainsFunc(n, func(other platform) bool { return p.isSibling(other) && t.Has(other.target) }) {
					names = append(names, t.String())
				}
			}
			texts = append(texts, p.describe(oneOf(names)))
		}
	}
	return strings.Join(texts, ", or ")
}

// isSibling reports whether other is p on some a or f target.
func (p platform) isSibling(other platform) bool {
	p.target = other.target
	return p == other && p.target.row().suffix != 0
}

// versionRange holds the versions from lowest to highest, both included.
type versionRange struct{ lowest, highest Version }

// narrow returns the part of r, starting as low as it can, in which the need is met in a module.
func (n need) narrow(r versionRange, m *Module) (best versionRange, ok bool) {
	for i := range n {
		p := &n[i]
		if !p.includes(m) {
			continue
		}
		fit := versionRange{max(r.lowest, p.since), r.highest}
		if p.before != 0 {
			fit.highest = min(fit.highest, p.before-1)
		}
		better := !ok || fit.lowest < best.lowest || fit.lowest == best.lowest && fit.highest > best.highest
		if fit.lowest <= fit.highest && better {
			best, ok = fit, true
		}
	}
	return best, ok
}

type directiveRow struct {
	name string
	need need
}
