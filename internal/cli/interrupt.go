package cli

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// endingSignals leaves out those that the process was told to ignore, as by nohup.
func endingSignals() []os.Signal {
	return slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}, signal.Ignored)
}

// Interruptible returns a context that a signal such as Ctrl-C ends, in place of the process, until stop is called.
func Interruptible(ctx context.Context) (_ context.Context, stop context.CancelFunc) {
	return signal.NotifyContext(ctx, endingSignals()...)
}

// tidily lets work undo itself before a signal ends the process. Ending by the signal, and not with a code, also stops a shell's loop.
func tidily(work func(context.Context) error) error {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, endingSignals()...)
	ctx, stop := Interruptible(context.Background())
	err := work(ctx)
	stop()
	signal.Stop(caught)
	if len(caught) == 0 {
		return err
	}
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(<-caught) == nil {
		time.Sleep(time.Second) // another thread may take the signal
	}
	os.Exit(ExitFault)
	return err
}
