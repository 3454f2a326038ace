package sim

// systemCall models the functions that the driver gives to every module.
func (d *decoder) systemCall(name string, args, results []argument) bool {
	var run func(w *warp, lane int, args []uint64) uint64
	switch {
	case name == "vprintf" && len(args) == 2:
		run = func(w *warp, lane int, args []uint64) uint64 {
			before := len(w.cluster.output)
			taken := vprintf(w, lane, args)
			if w.launch.printedBytes.Add(int64(len(w.cluster.output)-before)) > maxOutputBytes {
				w.fail(lane, Illegal, "the launch has printed more than %d bytes", maxOutputBytes)
			}
			return taken
		}
	case name == "__assertfail" && len(args) == 5:
		run = func(w *warp, lane int, args []uint64) uint64 {
			w.fail(lane, Trap, "%s:%d: assertion %s failed", w.text(lane, args[1]), uint32(args[2]), w.text(lane, args[0]))
			return 0
		}
	default:
		return d.refuse("of " + name + ", which the module does not define")
	}
	return d.eachLane(func(w *warp, lane int) {
		var words []uint64
		for _, passed := range w.fetch(lane, args) {
			words = append(words, getBytes(append(passed.data, make([]byte, 8)...)[:8]))
		}
		var result parcel
		result.resize(8)
		putBytes(result.data, run(w, lane, words))
		w.pass(lane, results, []parcel{result})
	})
}

// peek reads bytes at a generic address, as a thread's load would.
func (w *warp) peek(lane int, address uint64, size int) []byte {
	v := w.visit(lane, false)
	p := w.locate(lane, 0, address, size, 1)
	w.note(&v, &p)
	return p.data
}

// text reads a string that ends in a zero at a generic address.
func (w *warp) text(lane int, address uint64) string {
	var text []byte
	for ; ; address++ {
		b := w.peek(lane, address, 1)[0]
		if b == 0 {
			return string(text)
		}
		text = append(text, b)
	}
}
