package cli

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
)

func TestProgressShowsOnlyOnATerminal(t *testing.T) {
	for terminal, want := range map[bool]string{
		false: "a message\n",
		true:  eraseLine + "checking 1/3 (0.5 s)" + eraseLine + "a message\n" + eraseLine + "checking 1/3 (1.0 s)" + eraseLine,
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			cmd := new(cobra.Command)
			cmd.SetErr(&out)
			p := StartProgress(cmd, "checking", 3)
			if terminal {
				p.start()
			}
			p.Step()
			time.Sleep(700 * time.Millisecond)
			fmt.Fprintln(p, "a message")
			time.Sleep(700 * time.Millisecond)
			p.Stop()
			time.Sleep(time.Minute)
			if out.String() != want {
				t.Errorf("got %q, want %q", &out, want)
			}
		})
	}
}

func TestAStreamPastTheLimitIsRefused(t *testing.T) {
	for limit, ok := range map[int64]bool{4: true, 3: false} {
		if _, err := readAll(strings.NewReader("four"), limit); (err == nil) != ok {
			t.Errorf("limit %d: %v", limit, err)
		}
	}
}
