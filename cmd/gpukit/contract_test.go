package main

import "testing"

func TestContractRunsOnTheNamedDevice(t *testing.T) {
	got := kit(t.TempDir(), "--device sim contract --only graph")
	wantInOrder(t, got.Stdout, "ok contract/graphs", "ok contract/graph-memory", "\ncontract 2 0 0 0 0 0\n")
}
