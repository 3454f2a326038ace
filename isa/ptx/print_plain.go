package ptx

// This file prints the usual instructions quickly. It copies whole arrays, since appending a short string costs a call.

// A piece is a short text. The last byte is its length, or tooLong.
type piece [16]byte

const (
	pieceLength = len(piece{}) - 1
	tooLong     = 0xff
)

func pieceOf(text string) (p piece) {
	if p[pieceLength] = tooLong; len(text) <= pieceLength {
		p[pieceLength] = byte(copy(p[:], text))
	}
	return p
}

// put writes a piece at a place in a text that has room for the whole array, and returns the place after it.
func (p *piece) put(text []byte, at int) int {
	*(*piece)(text[at:]) = *p
	return at + int(p[pieceLength])
}

// spellRegister spells a register once for all its uses.
func (f *Function) spellRegister(name *piece, index int) {
	text := f.AppendRegister(name[:0:pieceLength], index)
	if name[pieceLength] = tooLong; len(text) <= pieceLength {
		name[pieceLength] = byte(len(text))
	}
}

// A plainLine is a variant's text, cut at its operands.
type plainLine struct {
	mnemonic [2]piece
	openers  []piece // nil if a part is too long
	end      piece
}

func (v *Variant) plainLine() plainLine {
	cut := min(len(v.Mnemonic), pieceLength)
	line := plainLine{mnemonic: [2]piece{pieceOf(v.Mnemonic[:cut]), pieceOf(v.Mnemonic[cut:])}, end: pieceOf(v.closer + ";\n")}
	fits := line.mnemonic[1][pieceLength] != tooLong && line.end[pieceLength] != tooLong
	for i := range v.Operands {
		line.openers = append(line.openers, pieceOf(v.Operands[i].opener))
		fits = fits && line.openers[i][pieceLength] != tooLong
	}
	if !fits {
		line.openers = nil
	}
	return line
}

// appendPlainLines prints the statements from the ith on, with one tab before each, for as long as they are
// instructions whose operands are scalars. It returns where it stopped.
func (f *Function) appendPlainLines(b []byte, names []piece, statements []Inst, i int) ([]byte, int) {
	// The room is for a guard, the mnemonic and the end, and for each operand.
	const lineRoom, operandRoom = 6 * len(piece{}), 3 * len(piece{})
	store := &f.module.operands
	text, end := b[:cap(b)], len(b)
	for ; i < len(statements) && statements[i].id >= firstVariantID; i++ {
		in := statements[i]
		line := &in.variant().line
		if line.openers == nil || len(text)-end < lineRoom+operandRoom*len(line.openers) {
			break
		}
		text[end] = '\t'
		at := end + 1
		if in.guard != 0 {
			name := &names[in.guard>>1-1]
			if name[pieceLength] == tooLong {
				break
			}
			text[at], text[at+1] = '@', '!'
			at = name.put(text, at+1+int(in.guard&1))
			text[at] = ' '
			at++
		}
		at = line.mnemonic[1].put(text, line.mnemonic[0].put(text, at))
		operands := store.at(in.index, len(line.openers))
		for n := range operands {
			o := &operands[n]
			at = line.openers[n].put(text, at)
			if o.IsRegister() && names[o.index][pieceLength] != tooLong {
				at = names[o.index].put(text, at)
			} else if at = f.putOperand(text, at, *o); at == 0 {
				return text[:end], i
			}
		}
		end = line.end.put(text, at)
	}
	return text[:end], i
}

// putOperand writes a scalar of up to two pieces' length, and returns the place after it, or else 0.
func (f *Function) putOperand(text []byte, at int, o Operand) int {
	const most = 2 * pieceLength
	room := text[at : at : at+most]
	switch kind := o.Kind(); {
	case kind == VectorOperand || f.module.isElement(o):
		return 0
	case kind == IntOperand && o.index == 0 && 0 <= o.value && o.value <= 1e6:
		return at + len(appendInt(room, int(o.value)))
	}
	if room = f.appendOperand(room, o); cap(room) != most {
		return 0
	}
	return at + len(room)
}
