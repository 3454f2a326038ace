// Package parser reads PTX text into the records of package ptx, the same that its instruction structs lower into.
//
// Reading is also checking: a module comes back only if every instruction is legal for its version and
// target, every name is declared and every call matches its callee.
package parser

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// The limits on input. Text beyond them is refused.
const (
	// MaxSize is the most bytes that a text may have.
	MaxSize = 1 << 30
	// MaxDepth is how deep blocks may nest, and how deep the parts of a constant expression.
	MaxDepth = 1000
)

// DefaultMaxErrors is how many mistakes [Parse] reports before it gives up.
const DefaultMaxErrors = 100

// Config changes how text is read. The zero Config is that of [Parse].
type Config struct {
	// MaxErrors is how many mistakes to report: 0 means [DefaultMaxErrors], and a negative number all.
	MaxErrors int
	// MaxSize lowers the limit on the bytes of a text, unless it is 0.
	MaxSize int
}

// Parse reads and checks a module. The name is only for messages. An error is an [ErrorList].
func Parse(name string, text []byte) (*ptx.Module, error) { return Config{}.Parse(name, text) }

// Check returns the error that [Parse] would. It keeps no instructions, and so needs less time and memory.
func Check(name string, text []byte) error { return Config{}.Check(name, text) }

// Format returns a module in the standard layout, with its comments, its single blank lines and the
// spelling of its operands. Text that [Parse] refuses gives the same error.
func Format(name string, text []byte) ([]byte, error) { return Config{}.Format(name, text) }

// Parse is like the function [Parse].
func (c Config) Parse(name string, text []byte) (*ptx.Module, error) {
	return c.read(name, text, parsing)
}

// Check is like the function [Check].
func (c Config) Check(name string, text []byte) error {
	_, err := c.read(name, text, checking)
	return err
}

// Format is like the function [Format].
func (c Config) Format(name string, text []byte) ([]byte, error) {
	m, err := c.read(name, text, formatting)
	if err != nil {
		return nil, err
	}
	return m.Text()
}

// purpose decides what is kept of a text.
type purpose uint8

const (
	parsing purpose = iota
	checking
	formatting
)

func (c Config) read(name string, text []byte, purpose purpose) (*ptx.Module, error) {
	if limit := min(cmp.Or(c.MaxSize, MaxSize), MaxSize); len(text) > limit {
		return nil, tooLarge(name, len(text), limit)
	}
	// Names are parts of the text, so it needs a copy only if the caller gets the module.
	source := unsafe.String(unsafe.SliceData(text), len(text))
	if purpose == parsing {
		source = string(text)
	}
	p := newParser(source, c.MaxErrors)
	defer p.release()
	if p.onlyChecking = purpose == checking; purpose == formatting {
		p.layout = &layout{}
	}
	if p.attempt(p.header) {
		p.run()
		p.finishModule()
	}
	if err := p.errors(name); err != nil {
		return nil, err
	}
	ptx.Internal.Finish(p.module)
	return p.module, nil
}

type parser struct {
	scanner
	scopes
	instructionState
	debugState
	linkState
	memoryState

	module       *ptx.Module
	stream       *ptx.Stream   // of the function being read, or nil
	function     *ptx.Function // likewise
	layout       *layout       // set only when formatting
	fragment     *fragment     // set only by Inline
	onlyChecking bool          // no statement is kept
	spare        spare
	initialising initialising

	start      int           // of the statement being read
	startLine  uint32        // likewise
	recovery   func(*parser) // finds the next statement if this one fails, where skipStatement would not
	resumeAt   int           // of the end of the last instruction that was read through
	resumeLine uint32
	failedLine uint32 // of the last semicolon that ended a failed statement
	maxErrors  int
	mistakes   []mistake

	symbolRoom    int                  // how many symbols the module has been given room for
	parameterRoom []parameter          // reused from one header to the next
	reservedTo    int                  // the end of the text that reserve has counted
	optionsAt     int                  // where the options of .target start
	externs       map[ptx.SymbolID]int // where in the module's body each .extern variable is declared
}

// spare is the last function's memory. When only checking, the next function reuses it.
type spare struct {
	body      []ptx.Inst
	registers []ptx.Register
}

const byteOrderMark = "\ufeff"

func newParser(text string, maxErrors int) *parser {
	if maxErrors == 0 {
		maxErrors = DefaultMaxErrors
	}
	p := idleParsers.Get().(*parser)
	p.maxErrors = maxErrors
	p.text = strings.TrimRight(strings.TrimPrefix(text, byteOrderMark), "\x00")
	p.line = 1
	p.denseBudget = len(text) + 1024
	return p
}

// idleParsers spares a small text the cost of making a parser's maps and buffers, which is most of its time.
var idleParsers = sync.Pool{New: func() any { return new(parser) }}

// release returns the parser to the pool, unless a long text has made it large or a mistake has left it in mid-statement.
func (p *parser) release() {
	const longest = 1 << 15
	if len(p.text) > longest || len(p.mistakes) > 0 {
		return
	}
	*p = parser{
		scopes:           p.emptied(),
		instructionState: instructionState{elements: p.elements, unknown: p.unknown},
		parameterRoom:    p.parameterRoom,
	}
	idleParsers.Put(p)
}

// run reads statements to the end of the text, and carries on after each that fails.
func (p *parser) run() {
	all := func() {
		for p.skipSpace(); !p.atEnd(); p.skipSpace() {
			if p.start, p.startLine = p.pos, p.line; p.recovery != nil {
				p.recovery = nil
			}
			switch {
			case p.stream != nil:
				p.bodyStatement()
			case p.inSection:
				p.sectionStatement()
			default:
				p.moduleStatement()
			}
		}
	}
	for !p.attempt(all) && !p.gaveUp() {
		if p.findNextStatement(); p.at(p.pos-1) == ';' {
			p.failedLine = p.line
		}
	}
}

func (p *parser) findNextStatement() {
	if p.nesting = 0; p.resumeAt > p.start {
		p.pos, p.line = p.resumeAt, p.resumeLine
		return
	}
	p.pos, p.line = p.start, p.startLine
	if p.recovery == nil {
		p.skipStatement()
	} else {
		p.recovery(p)
	}
	p.pos = max(p.pos, p.start+1)
}

// begin notes that a statement starts at the next token.
func (p *parser) begin() {
	p.peek()
	p.start, p.startLine = p.pos, p.line
}

// add appends a statement, other than an instruction, that ends at the current position.
func (p *parser) add(statement ptx.Inst) {
	if p.onlyChecking {
		return
	}
	p.keepLayout()
	statement.Line = p.startLine
	p.append(statement)
}

func (p *parser) append(statement ptx.Inst) {
	if p.stream != nil {
		ptx.Internal.Add(p.stream, statement)
	} else {
		if body := p.module.Body; len(body) == cap(body) {
			p.module.Body = slices.Grow(body, len(body)+8)
		}
		p.module.Body = append(p.module.Body, statement)
	}
}

// addSymbol adds a symbol to the module. Symbols are large, so their room grows by what the rest of the text is likely to need.
func (p *parser) addSymbol(owner *ptx.Function, s ptx.Symbol) ptx.Operand {
	const sample, mostGrowth = 12, 8
	if n := p.module.SymbolCount(); n >= max(p.symbolRoom, sample) && p.fragment == nil {
		likely := int64(n) * int64(len(p.text)-p.pos) / int64(p.pos)
		more := int(min(likely, mostGrowth*int64(n))) + n/4
		ptx.Internal.ReserveSymbols(p.module, more)
		p.symbolRoom = n + more
	}
	return ptx.Internal.AddSymbol(p.module, owner, s)
}

// require fails unless the module may use a directive, or the feature of one, as the table names it.
func (p *parser) require(at int, directive string) { p.check(at, p.module.RequireDirective(directive)) }
