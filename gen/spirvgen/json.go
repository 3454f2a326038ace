package spirvgen

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/gpuisa/gpuisa/gen/source"
)

// maxElements is the longest array that is read: about ten times the longest in the Khronos grammar.
const maxElements = 8192

// reader takes typed values from one JSON file, and keeps the first mistake.
type reader struct {
	firstError
	file *source.File
	// strict refuses unknown keys. Khronos adds keys over time, so only overlays are read so.
	strict bool
}

// object is the members of a JSON object.
type object struct {
	members map[string]gjson.Result
	at      place
}

func (r *reader) at(value gjson.Result) place { return place{r.file, value.Index} }

func (r *reader) root(keys ...string) object {
	if !json.Valid(r.file.Data) {
		var syntax *json.SyntaxError
		if err := json.Unmarshal(r.file.Data, new(json.RawMessage)); errors.As(err, &syntax) {
			r.failf(place{r.file, int(syntax.Offset) - 1}, "not JSON: %v", err)
		}
		return object{at: place{file: r.file}}
	}
	return r.object(gjson.ParseBytes(r.file.Data), keys...)
}

// object reads an object, which may have the given keys.
func (r *reader) object(value gjson.Result, keys ...string) object {
	o := object{make(map[string]gjson.Result, len(keys)), r.at(value)}
	if !value.IsObject() {
		r.failf(o.at, "an object in braces must stand here")
		return o
	}
	value.ForEach(func(key, member gjson.Result) bool {
		if _, repeated := o.members[key.Str]; r.strict && repeated {
			r.failf(r.at(member), "the key %q is given twice", key.Str)
		} else if r.strict && !slices.Contains(keys, key.Str) {
			r.failf(r.at(member), "unknown key %q; it must be one of %s", key.Str, strings.Join(keys, ", "))
		}
		o.members[key.Str] = member
		return true
	})
	return o
}

func (r *reader) required(o object, key string) gjson.Result {
	value, ok := o.members[key]
	if !ok {
		r.failf(o.at, "this object needs the key %q", key)
	}
	return value
}

// list returns the elements of an array that may be absent.
func (r *reader) list(o object, key string) []gjson.Result {
	value, ok := o.members[key]
	if !ok {
		return nil
	}
	if !value.IsArray() {
		r.failf(r.at(value), "%q must be an array", key)
		return nil
	}
	var elements []gjson.Result
	value.ForEach(func(_, element gjson.Result) bool {
		elements = append(elements, element)
		return len(elements) <= maxElements
	})
	if len(elements) > maxElements {
		r.failf(r.at(value), "%q has more than the limit of %d elements", key, maxElements)
		return nil
	}
	return elements
}

// text returns a string, or "" if it is absent.
func (r *reader) text(value gjson.Result) string {
	if value.Exists() && value.Type != gjson.String {
		r.failf(r.at(value), "a string in quotes must stand here")
	}
	return value.Str
}

// name returns a string that can be a word of assembly text and part of a Go name.
func (r *reader) name(value gjson.Result) string {
	name := r.text(value)
	if !isWord(name) {
		r.failf(r.at(value), "the name %q must be ASCII letters, digits and inner underscores", name)
	}
	return name
}

// number reads an integer, which masks write as a hexadecimal string.
func (r *reader) number(value gjson.Result, bits int) uint32 {
	text, base := value.Raw, 10
	if value.Type == gjson.String {
		if text = value.Str; strings.HasPrefix(strings.ToLower(text), "0x") {
			text, base = text[2:], 16
		}
	}
	n, err := strconv.ParseUint(text, base, bits)
	if err != nil {
		r.failf(r.at(value), "%.40s must be a whole number of at most %d bits", value.Raw, bits)
	}
	return uint32(n)
}

// version reads a version, or returns 0 if it is absent.
func (r *reader) version(value gjson.Result) Version {
	if !value.Exists() {
		return 0
	}
	version, ok := parseVersion(r.text(value))
	if !ok {
		r.failf(r.at(value), "the version %q must be like \"1.3\", or \"None\"", value.Str)
	}
	return version
}

func parseVersion(text string) (Version, bool) {
	if text == "None" {
		return noVersion, true
	}
	majorText, minorText, _ := strings.Cut(text, ".")
	major, majorErr := strconv.ParseUint(majorText, 10, 8)
	minor, minorErr := strconv.ParseUint(minorText, 10, 8)
	return Version(major<<16 | minor<<8), majorErr == nil && minorErr == nil && major > 0
}
