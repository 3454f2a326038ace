package ptxbuild_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func TestAUsersFolderMayBeNamedLikeOurs(t *testing.T) {
	k := newScene(ptx.SM80)
	mistakeInAUsersFile(k)
	if _, err := k.Build(); !strings.Contains(fmt.Sprint(err), "user/ptx/kernel.go:7: ") {
		t.Errorf("got %v, want the place user/ptx/kernel.go:7", err)
	}
}

func mistakeInAUsersFile(k scene) {
//line user/ptx/kernel.go:7
	k.Add(k.u, k.x)
}
