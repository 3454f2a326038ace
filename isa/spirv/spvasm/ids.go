package spvasm

import (
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// idSpace gives each name in a text its id, in the order in which their words stand in the module.
type idSpace struct {
	source   string
	numbers  spirv.IDTable[spirv.ID] // the names that are plain numbers
	names    map[string]spirv.ID     // the others
	recent   memo[spirv.ID]
	last     spirv.ID // the last that was given out
	bound    spirv.ID
	preserve bool
	reserved *spirv.IDTable[bool] // the numbers that the text preserves; nil until a name needs an id
}

// expectedIDs is above the number of ids in any likely text.
func expectedIDs(text string) int { return len(text) / 4 }

func newIDSpace(text string, preserve bool) idSpace {
	return idSpace{
		source: text, preserve: preserve, bound: 1,
		numbers: spirv.NewIDTable[spirv.ID](expectedIDs(text)), names: map[string]spirv.ID{},
	}
}

// lookUp returns the id of a name, given without its %, or false if no id can have such a name.
func (s *idSpace) lookUp(name string) (spirv.ID, bool) {
	if s.preserve {
		if id, ok := preserved(name); ok {
			s.bound = max(s.bound, id+1)
			return id, id < math.MaxUint32
		}
	} else if number, ok := plainDecimal(name); ok {
		id := s.numbers.Get(spirv.ID(number))
		if id == 0 {
			id = s.fresh()
			s.numbers.Set(spirv.ID(number), id)
		}
		return id, true
	}
	recent := s.recent.entry(name)
	if recent.token == name {
		return recent.value, name != ""
	}
	id := s.names[name]
	if id == 0 {
		if !isName(name) {
			return 0, false
		}
		id = s.fresh()
		s.names[name] = id
	}
	recent.token, recent.value = name, id
	return id, true
}

func isName(name string) bool {
	for i := range len(name) {
		if !isNameByte(name[i]) {
			return false
		}
	}
	return name != ""
}

// preserved returns the id that a name states, in any base.
func preserved(name string) (spirv.ID, bool) {
	if number, ok := plainDecimal(name); ok || !strings.HasPrefix(name, "0") {
		return spirv.ID(number), ok
	}
	number, err := parseInteger(name, uint32Type)
	return spirv.ID(number), err == nil
}

func (s *idSpace) fresh() spirv.ID {
	for s.last++; s.preserve && s.isReserved(s.last); {
		s.last++
	}
	s.bound = max(s.bound, s.last+1)
	return s.last
}

func (s *idSpace) isReserved(id spirv.ID) bool {
	if s.reserved == nil {
		s.reserved = new(spirv.NewIDTable[bool](expectedIDs(s.source)))
		for name := range idNames(s.source) {
			if id, ok := preserved(name); ok {
				s.reserved.Set(id, true)
			}
		}
	}
	return s.reserved.Get(id)
}

// idNames yields the name of each id token in a text.
func idNames(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for s := newScanner(text); s.token != ""; s.next() {
			if s.token[0] == '%' && !yield(s.token[1:]) {
				return
			}
		}
	}
}

// spellings returns the name of each id in the text before an offset.
func (s *idSpace) spellings(end int) map[spirv.ID]string {
	spellings := map[spirv.ID]string{}
	for name := range idNames(s.source[:end]) {
		if id, ok := s.lookUp(name); ok {
			spellings[id] = name
		}
	}
	return spellings
}

// respelled is an error whose message names ids as the text does.
type respelled struct {
	error
	message string
}

func (e respelled) Error() string { return e.message }
func (e respelled) Unwrap() error { return e.error }

// respell turns each %number in the message of an error about words into the name that the text has for it.
func respell(err error, spellings map[spirv.ID]string) error {
	parts := strings.Split(err.Error(), "%")
	for i, part := range parts[1:] {
		rest := strings.TrimLeft(part, "0123456789")
		number, _ := strconv.ParseUint(part[:len(part)-len(rest)], 10, 32)
		if name, ok := spellings[spirv.ID(number)]; ok && rest != part {
			parts[i+1] = name + rest
		}
	}
	return respelled{err, strings.Join(parts, "%")}
}
