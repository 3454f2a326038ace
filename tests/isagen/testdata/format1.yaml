# Frozen: one use of each part of the notation, as the first release of format 1 read it. Users keep such tables, so never edit this.
format: 1
versions: >-
  1.0 1.4 3.1 7.0
  8.0 8.8
targets:
  sm_10: {ptx: 1.0}
  sm_80: {ptx: 7.0}
  sm_90a: {ptx: 8.0}
  sm_100f: {ptx: 8.8, family: sm_100}
sets:
  words: u32 f32
  newest: sm_90a or sm_100f
types:
  pred: {go: Pred, bits: 1, kind: pred, prefix: "%p", takes: pred, imm: int}
  b32: {bits: 32, kind: bits, prefix: "%r", takes: b32 $words, wider: b64 b128, imm: int f32}
  b64: {bits: 64, kind: bits, prefix: "%rd", takes: b64 u64}
  b128: {bits: 128, kind: bits, prefix: "%rq", takes: b128}
  u32: {bits: 32, kind: unsigned, prefix: "%u", takes: b32 u32, imm: int}
  u64: {bits: 64, kind: unsigned, prefix: "%ud", takes: b64 u64, imm: int}
  s32: {bits: 32, kind: signed, register: b32, takes: b32}
  f16: {bits: 16, kind: float}
  f16x2: {go: F16x2, bits: 32, kind: float, lanes: 2, register: b32, takes: b32}
  f32: {bits: 32, kind: float, prefix: "%f", takes: b32 f32, imm: f32 f64}
  f64: {bits: 64, kind: float, prefix: "%fd", takes: f64}
  texref: {go: TexRef, bits: 64, kind: opaque}
  samplerref: {go: SamplerRef, bits: 64, kind: opaque}
spaces:
  reg: {go: Reg}
  const: {pointers: 32 64}
  global: {generic: true}
  local: {generic: true, absolute: true}
  param: {}
  shared: {pointers: 32 64, generic: true}
  tex: {go: TexSpace}
  param::entry: {of: param}
  param::func: {of: param}
enums:
  CTAGroup: cta_group::1=1 cta_group::2=2
  Dim: 1d=1D 3d=3D
  Mode: lo hi wide
  Round: rn=RN rz=RZ
  Scope: cta=CTA gpu=GPU
  Sem: relaxed acquire
  Shape: m64n{8..32/8}k16
  Vec: v2=2 v4=4
slots:
  type: Type
  dtype: DType Type
  space: Space
  ctagroup: CTAGroup
  dim: Dim
  mode: Mode
  rnd: Round
  scope: Scope
  sem: Sem
  shape: Shape
  vec: Vec
flags: ftz=FTZ aligned cc=CC L2::cache_hint=CacheHint unified
registers:
  tid: {type: u32, also: b32, components: x y, doc: The thread's position.}
  pm{0..1}: {go: "Counter{0..1}", type: u32, needs: ptx1.4, volatile: true, doc: A counter.}
directives:
  address_size: {needs: ptx3.1, doc: Sets the width of addresses.}
  target with debug: {needs: ptx7.0, doc: Says that the module has debug data.}
instructions:
  add:
    class: arithmetic
    doc: Adds two values.
    aliases: plus
    operands: &binary {d: out type, a: type|imm, b: type|exactimm}
    .rnd: rn rz
    forms:
      - syntax: add{.rnd}{.ftz}{.cc}.type d, a, b
        .type: $words
        effects: [reads carry if cc, writes carry if cc]
      - {syntax: "add.f64 d, a, b", needs: ptx<1.4 sm<80, tolerated: old compilers wrote it}
    rules:
      - &flushed ftz => type=f32 ptx1.4
      - "!rnd type!=u32|f64 => option!=debug or addresses32"
    strict: [rnd => type=$words]
  mul:
    class: arithmetic
    go: Multiply
    doc: Multiplies two values.
    leading: lo hi wide
    sums: false
    operands: {<<: *binary, p: out pred|_ (_ needs ptx7.0), c: pred|float|int}
    forms:
      - syntax:
          - mul.mode{.ftz}.type d{|p}, {-}a{.sel}, b.sel{, {!}c}
          - mul.mode=hi.dtype=u32.type d, a, b
        .mode: lo hi
        .type: u32
        .sel: b0 h[0-1]
      - syntax: mul.wide.type d, a, b
        .type: u32
        operands: {d: out wide(type)}
    rules: [*flushed]
  and:
    class: arithmetic
    doc: Keeps the bits that both values have.
    operands: *binary
    forms:
      - {syntax: "and.type d, a, b", .type: b32}
      - syntax: and.pred d, {!}a, {!}b
  mov:
    class: move
    doc: Copies a value.
    operands: {d: out u64, a: u64|sreg|var|var(shared)|func|texref (register needs ptx3.1 sm_80)}
    forms:
      - syntax: mov.u64 d, a
  ld:
    class: memory
    doc: Loads a value.
    leading: none
    distinct: true
    effects: [reads global, reads memory, writes space, orders if sem=acquire]
    operands:
      d: out type+|_[vec]
      a: addr|var(global,shared)
      size: u32|imm(0..16/4) default 4
      left: imm(1,-1)
      right: only(b32)
      policy: u64|imm if L2::cache_hint
    .sem: relaxed acquire
    .scope: cta gpu
    .space: shared
    .vec.type: v2|v4.b32 v2.b64
    forms:
      - syntax: ld.global{.sem.scope}{.space}{.L2::cache_hint}{.vec}.type d, [a]{.unified}, size{, left, right}{, policy}
  tex:
    class: memory
    doc: Samples a texture.
    needs: option=debug
    operands: {d: "out f32[1]?", map: addr(global), sampler: samplerref, coords: "f32|imm[dim-2] indexed", to: addr|var(none)}
    forms:
      - syntax: tex.dim d, [map{, sampler}, coords], [to]
        .dim: 1d 3d
        rules: [sampler => dim=3d]
  mma.async:
    class: matrix
    doc: Multiplies matrices.
    needs: $newest
    ordered: aligned
    uniform: ctagroup
    effects: [reads tmem, writes tmem, async mma, waits mma, convergent warpgroup]
    operands: {d: "inout packed(dtype)[shape.n*dtype.bits/64]", a: "b32[shape.m*shape.k/512]", b: taddr, lanes: "b32[ctagroup*4]"}
    forms:
      - syntax: mma.async.aligned.ctagroup.shape.dtype d, a, [b], lanes
        .ctagroup: cta_group::1 cta_group::2
        .shape: m64n{8..32/8}k16
        .dtype: f16 f32
  call:
    class: control
    doc: Calls a function.
    effects: [control]
    operands: {results: "out arg[*]", func: func|label, args: "arg[*]", targets: calltargets|prototype|branchtargets}
    forms:
      - syntax: call {(results), }func{, (args)}{, targets}
