package ptx

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// languageAttribute belongs to a function's definition alone, unlike the other attributes of a device function.
const languageAttribute = "language"

// languages holds the names that .language takes, each at its number. Two numbers have none.
var languages = [...]string{"unknown", 3: "ptx", "nvvm", "cuda c++", "cuda c++ tile", "tile ir", "python-cutile", "fortran", "optix"}

func checkLanguages(a Attribute) error {
	if len(a.Values)+len(a.Strings) == 0 {
		return errors.New(`.language takes names or numbers, such as "ptx"`)
	}
	for _, name := range a.Strings {
		if name == "" || !slices.Contains(languages[:], strings.ToLower(name)) {
			return fmt.Errorf("unknown language %.40q; want one of %q", name, slices.DeleteFunc(slices.Clone(languages[:]), func(s string) bool { return s == "" }))
		}
	}
	if slices.ContainsFunc(a.Values, func(n int) bool { return n < 0 || n >= len(languages) }) {
		return fmt.Errorf("the numbers of .language run from 0 to %d", len(languages)-1)
	}
	return nil
}
