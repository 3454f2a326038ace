# The least that package ptx compiles with, and one use of each part of the notation.
format: 1
versions: 1.0 1.4 7.0 8.0
targets:
  sm_10: {ptx: 1.0}
  sm_80: {ptx: 7.0}
  sm_90a: {ptx: 8.0, family: sm_90}
sets:
  words: u32 f32
types:
  pred: {go: Pred, bits: 1, kind: pred, prefix: "%p", takes: pred}
  b32: {bits: 32, kind: bits, prefix: "%r", takes: b32 $words, wider: b128}
  b128: {bits: 128, kind: bits, prefix: "%rq", takes: b128}
  u32: {bits: 32, kind: unsigned, prefix: "%u", takes: b32 u32, imm: int}
  s32: {bits: 32, kind: signed, register: b32, takes: b32}
  f32: {bits: 32, kind: float, prefix: "%f", takes: b32 f32, imm: f32}
  f64: {bits: 64, kind: float, prefix: "%fd", takes: f64}
  texref: {go: TexRef, bits: 64, kind: opaque}
  samplerref: {go: SamplerRef, bits: 64, kind: opaque}
spaces:
  reg: {}
  const: {}
  global: {generic: true}
  local: {absolute: true}
  param: {}
  shared: {pointers: 32 64}
  tex: {go: TexSpace}
  param::entry: {of: param}
  param::func: {of: param}
enums:
  Round: rn=RN rz=RZ
  Shape: m64n{8..32/8}k16
  Vec: v2=2 v4=4
slots:
  type: Type
  dtype: DType Type
  space: Space
  rnd: Round
  shape: Shape
  vec: Vec
flags: ftz=FTZ sat
registers:
  tid: {type: u32, components: x y, doc: The thread's position.}
  pm{0..1}: {type: u32, needs: ptx1.4, volatile: true, doc: A counter.}
directives:
  target with debug: {needs: ptx7.0, doc: Says that the module has debug data.}
instructions:
  add:
    class: arithmetic
    doc: Adds two values.
    aliases: plus
    operands: &binary {d: out type, a: type|imm, b: type|imm}
    forms:
      - syntax: add{.rnd}{.ftz}.type d, a, b
        .rnd: rn rz
        .type: $words
    rules:
      - ftz => type=f32 ptx1.4
    strict: [rnd => type=f32]
  ld:
    class: memory
    doc: Loads a value.
    effects: [reads space, orders if vec]
    operands:
      d: out type+|_[vec]
      a: addr
      size: u32|imm(0..16/4) default 4
    forms:
      - syntax: ld{.space}{.vec}.type d, [a], size
        .space: global shared
        .vec: v2 v4
        .type: b32
      - syntax: ld.const.b32 d, [a]
        tolerated: old compilers wrote it
  mma.sync:
    class: matrix
    doc: Multiplies matrices.
    needs: ptx8.0 sm_90a or sm_80 option=debug
    uniform: shape
    operands:
      <<: *binary
      d: inout dtype[shape.n/2]
      p: pred
    forms:
      - syntax: mma.sync.shape.dtype.type d, a{.sel}{, {!}p}
        .shape: m64n{8..32/8}k16
        .dtype.type: f32.u32|f32
        .sel: b[0-3]
