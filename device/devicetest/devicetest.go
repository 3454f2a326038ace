// Package devicetest shortens a kernel's test. Each function is its namesake
// in package device, but ends the test on an error.
package devicetest

import (
	"bytes"
	"testing"

	"github.com/gpuisa/gpuisa/device"
)

// Poison is every byte of a buffer from Output. Floats of every width made of it are NaNs.
const Poison = 0xff

// Upload returns a buffer that holds the values until the test ends.
func Upload[T device.Number](t testing.TB, d device.Device, values []T) device.Buffer {
	t.Helper()
	b, err := device.Upload(d, values)
	if err != nil {
		t.Fatal(err)
	}
	// The test may have closed the device by then, which frees the buffer too.
	t.Cleanup(func() { _ = b.Free() })
	return b
}

// Output returns a buffer for count values, filled with Poison so that a value never written shows.
func Output[T device.Number](t testing.TB, d device.Device, count int) device.Buffer {
	t.Helper()
	return Upload(t, d, bytes.Repeat([]byte{Poison}, count*len(device.Value(T(0)))))
}

// Download returns all the values in a buffer.
func Download[T device.Number](t testing.TB, b device.Buffer) []T {
	t.Helper()
	values, err := device.Download[T](b)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// Run loads a kernel and launches it once on a grid of blocks.
func Run(t testing.TB, d device.Device, kernel device.Kernel, grid device.Dim3, args ...device.Arg) {
	t.Helper()
	if err := device.Run(t.Context(), d, kernel, grid, args...); err != nil {
		t.Fatal(err)
	}
}
