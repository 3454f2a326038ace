// Package tools holds the line that regenerates isa from grammar. It is the
// package that sorts last, because "go generate ./..." fails on a file that was
// deleted after it was listed, and isagen deletes orphans.
package tools

//go:generate go run ../cmd/isagen
//go:generate go run ../cmd/isagen --overlay ../examples/overlay/joint-matrix.json --out ../examples/overlay/jointmatrix
