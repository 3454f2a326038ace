# Every fact about PTX that gpuisa knows. docs/ptx-table.md explains the notation, and
# docs/ptx-conformance.md how the table is compared with ptxas.
# Position gives a value its number: add new types, spaces, targets, registers and enum values at the end.
format: 1

versions: >-
  1.0 1.1 1.2 1.3 1.4 1.5 2.0 2.1 2.2 2.3 3.0 3.1 3.2 4.0 4.1 4.2 4.3 5.0 6.0 6.1 6.2 6.3 6.4 6.5
  7.0 7.1 7.2 7.3 7.4 7.5 7.6 7.7 7.8 8.0 8.1 8.2 8.3 8.4 8.5 8.6 8.7 8.8 9.0 9.1 9.2 9.3 9.4 9.5

# The most bytes that ptxas lets a kernel declare of shared memory and of parameters, and a module of constants.
limits: {shared: 49152, param: 32764, const: 65536}

targets:
  sm_10: {ptx: 1.0}
  sm_11: {ptx: 1.0}
  sm_12: {ptx: 1.2}
  sm_13: {ptx: 1.2}
  sm_20: {ptx: 2.0}
  sm_21: {ptx: 2.0}  # not in the manual, but compilers wrote it and ptxas reads it
  sm_30: {ptx: 3.0}
  sm_32: {ptx: 4.0}
  sm_35: {ptx: 3.1}
  sm_37: {ptx: 4.1}
  sm_50: {ptx: 4.0}
  sm_52: {ptx: 4.1}
  sm_53: {ptx: 4.2}
  sm_60: {ptx: 5.0}
  sm_61: {ptx: 5.0}
  sm_62: {ptx: 5.0}
  sm_70: {ptx: 6.0}
  sm_72: {ptx: 6.1}
  sm_75: {ptx: 6.3}
  sm_80: {ptx: 7.0}
  sm_86: {ptx: 7.1}
  sm_87: {ptx: 7.4}
  sm_88: {ptx: 9.0}
  sm_89: {ptx: 7.8}
  sm_90: {ptx: 7.8}
  sm_90a: {ptx: 8.0, limits: {shared: 232448}}
  sm_100: {ptx: 8.6, family: sm_100}
  sm_100a: {ptx: 8.6, family: sm_100, limits: {shared: 232448}}
  sm_100f: {ptx: 8.8, family: sm_100}
  sm_101: {ptx: 8.6, family: sm_110}  # PTX 9.0 renamed sm_101 to sm_110
  sm_101a: {ptx: 8.6, family: sm_110, limits: {shared: 232448}}
  sm_101f: {ptx: 8.8, family: sm_110}
  sm_103: {ptx: 8.8, family: sm_100}
  sm_103a: {ptx: 8.8, family: sm_100, limits: {shared: 232448}}
  sm_103f: {ptx: 8.8, family: sm_100}
  sm_110: {ptx: 9.0, family: sm_110}
  sm_110a: {ptx: 9.0, family: sm_110, limits: {shared: 232448}}
  sm_110f: {ptx: 9.0, family: sm_110}
  sm_120: {ptx: 8.7, family: sm_120}
  sm_120a: {ptx: 8.7, family: sm_120, limits: {shared: 101376}}
  sm_120f: {ptx: 8.8, family: sm_120}
  sm_121: {ptx: 8.8, family: sm_120}
  sm_121a: {ptx: 8.8, family: sm_120, limits: {shared: 101376}}
  sm_121f: {ptx: 8.8, family: sm_120}
  sm_107: {ptx: 9.4, family: sm_100}
  sm_107a: {ptx: 9.4, family: sm_100, limits: {shared: 232448}}
  sm_107f: {ptx: 9.4, family: sm_100}

sets:
  bits: b16 b32 b64
  ints: u16 u32 u64 s16 s32 s64
  allints: u8 u16 u32 u64 s8 s16 s32 s64
  words: b32 u32 s32 f32
  doubles: b64 u64 s64 f64
  stored: b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64
  halves: f16 f16x2 bf16 bf16x2
  fp8: e4m3 e5m2
  fp8s: e4m3 e4m3x2 e4m3x4 e5m2 e5m2x2 e5m2x4
  minifloats: e4m3 e5m2 e3m2 e2m3 e2m1
  minipairs: e4m3x2 e5m2x2 e3m2x2 e2m3x2 e2m1x2
  miniquads: e4m3x4 e5m2x4 e3m2x4 e2m3x4 e2m1x4 e2m1p4x4 ue8m0x4
  rounds: rn rz rm rp
  introunds: rni rzi rmi rpi
  ordered: eq ne lt le gt ge
  unordered: equ neu ltu leu gtu geu num nan
  scopes: cta cluster gpu sys
  shareds: shared shared::cta shared::cluster
  evictions: L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate
  # The integer and bit registers of at least so many bits, and the floating-point ones.
  from16: b16 u16 s16 b32 u32 s32 b64 u64 s64 b128
  from32: b32 u32 s32 b64 u64 s64 b128
  from64: b64 u64 s64 b128
  bulksize: imm(0..1048560/16)
  mask32: imm(0..4294967295)
  reports: >-
    mbarrier::report::disabled mbarrier::report::validity::per_element::ff
    mbarrier::report::validity::per_16bytes::8 mbarrier::report::validity::per_16bytes::80
    mbarrier::report::validity::per_16bytes::8000 mbarrier::report::validity::per_16bytes::80000000
  # Targets. Each first appeared in PTX 8.6 or later, so a need for one implies that version.
  tmem: sm_100a or sm_100f or sm_110f or sm_101f
  blackwell: sm_100a or sm_100f or sm_110f or sm_101f or sm_120a or sm_120f
  float64: sm_13 or option=map_f64_to_f32

types:
  pred: {go: Pred, bits: 1, kind: pred, prefix: "%p", takes: pred, imm: int}
  b8: {bits: 8, kind: bits, prefix: "%b", takes: b8 u8 s8, wider: $from16 f16 f16x2 f32 f64, imm: int}
  b16: {bits: 16, kind: bits, prefix: "%rs", takes: b16 u16 s16 f16, wider: $from32 f16x2 f32 f64, imm: int}
  b32: {bits: 32, kind: bits, prefix: "%r", takes: b32 u32 s32 f32 f16x2, wider: $from64 f64, imm: int f32}
  b64: {bits: 64, kind: bits, prefix: "%rd", takes: b64 u64 s64 f64, wider: b128, imm: int f64}
  b128: {bits: 128, kind: bits, prefix: "%rq", takes: b128}
  u8: {bits: 8, kind: unsigned, prefix: "%ub", takes: b8 u8 s8, wider: $from16, imm: int}
  u16: {bits: 16, kind: unsigned, prefix: "%us", takes: b16 u16 s16, wider: $from32, imm: int}
  u32: {bits: 32, kind: unsigned, prefix: "%u", takes: b32 u32 s32, wider: $from64, imm: int}
  u64: {bits: 64, kind: unsigned, prefix: "%ud", takes: b64 u64 s64, wider: b128, imm: int}
  s8: {bits: 8, kind: signed, prefix: "%sb", takes: b8 u8 s8, wider: $from16, imm: int}
  s16: {bits: 16, kind: signed, prefix: "%ss", takes: b16 u16 s16, wider: $from32, imm: int}
  s32: {bits: 32, kind: signed, prefix: "%s", takes: b32 u32 s32, wider: $from64, imm: int}
  s64: {bits: 64, kind: signed, prefix: "%sd", takes: b64 u64 s64, wider: b128, imm: int}
  f16: {bits: 16, kind: float, prefix: "%h", takes: b16 f16, wider: b32 b64 b128}
  f16x2: {go: F16x2, bits: 32, kind: float, lanes: 2, prefix: "%hh", takes: b32 f16x2, wider: b64 b128}
  f32: {bits: 32, kind: float, prefix: "%f", takes: b32 f32, wider: b64 b128, imm: f32 f64}
  f64: {bits: 64, kind: float, prefix: "%fd", takes: b64 f64, wider: b128, imm: f32 f64}
  bf16: {bits: 16, kind: float, register: b16, takes: b16}
  bf16x2: {go: BF16x2, bits: 32, kind: float, lanes: 2, register: b32, takes: b32}
  tf32: {bits: 32, kind: float, register: b32, takes: b32}
  f32x2: {go: F32x2, bits: 64, kind: float, lanes: 2, register: b64, takes: b64}
  u16x2: {go: U16x2, bits: 32, kind: unsigned, lanes: 2, register: b32, takes: b32}
  s16x2: {go: S16x2, bits: 32, kind: signed, lanes: 2, register: b32, takes: b32}
  u8x4: {go: U8x4, bits: 32, kind: unsigned, lanes: 4, register: b32, takes: b32}
  s8x4: {go: S8x4, bits: 32, kind: signed, lanes: 4, register: b32, takes: b32}
  e4m3: {bits: 8, kind: float, register: b8, takes: b8}
  e5m2: {bits: 8, kind: float, register: b8, takes: b8}
  e3m2: {bits: 6, kind: float, register: b8, takes: b8}
  e2m3: {bits: 6, kind: float, register: b8, takes: b8}
  e2m1: {bits: 4, kind: float, register: b8, takes: b8}
  e4m3x2: {go: E4M3x2, bits: 16, kind: float, lanes: 2, register: b16, takes: b16}
  e5m2x2: {go: E5M2x2, bits: 16, kind: float, lanes: 2, register: b16, takes: b16}
  e3m2x2: {go: E3M2x2, bits: 16, kind: float, lanes: 2, register: b16, takes: b16}
  e2m3x2: {go: E2M3x2, bits: 16, kind: float, lanes: 2, register: b16, takes: b16}
  e2m1x2: {go: E2M1x2, bits: 8, kind: float, lanes: 2, register: b8, takes: b8}
  e4m3x4: {go: E4M3x4, bits: 32, kind: float, lanes: 4, register: b32, takes: b32}
  e5m2x4: {go: E5M2x4, bits: 32, kind: float, lanes: 4, register: b32, takes: b32}
  e3m2x4: {go: E3M2x4, bits: 32, kind: float, lanes: 4, register: b32, takes: b32}
  e2m3x4: {go: E2M3x4, bits: 32, kind: float, lanes: 4, register: b32, takes: b32}
  e2m1x4: {go: E2M1x4, bits: 16, kind: float, lanes: 4, register: b16, takes: b16}
  ue8m0: {bits: 8, kind: float, register: b8, takes: b8}
  ue4m3: {bits: 8, kind: float, register: b8, takes: b8}
  ue8m0x2: {go: UE8M0x2, bits: 16, kind: float, lanes: 2, register: b16, takes: b16}
  s2f6x2: {go: S2F6x2, bits: 16, kind: float, lanes: 2, register: b16, takes: b16}
  b1: {bits: 1, kind: bits, register: b8, takes: b8}
  u2: {bits: 2, kind: unsigned, register: b8, takes: b8}
  s2: {bits: 2, kind: signed, register: b8, takes: b8}
  u4: {bits: 4, kind: unsigned, register: b8, takes: b8}
  s4: {bits: 4, kind: signed, register: b8, takes: b8}
  b8x16: {go: B8x16, bits: 128, kind: bits, lanes: 16, register: b128, takes: b128}
  texref: {go: TexRef, bits: 64, kind: opaque}
  samplerref: {go: SamplerRef, bits: 64, kind: opaque}
  surfref: {go: SurfRef, bits: 64, kind: opaque}
  e2m1p4x4: {go: E2M1P4x4, bits: 32, kind: float, lanes: 4, register: b32, takes: b32}
  ue8m0x4: {go: UE8M0x4, bits: 32, kind: float, lanes: 4, register: b32, takes: b32}
  ue5m3x2: {go: UE5M3x2, bits: 16, kind: float, lanes: 2, register: b16, takes: b16}

spaces:
  reg: {go: Reg}
  const: {go: Const, pointers: 32 64}
  global: {go: Global, generic: true}
  local: {go: Local, pointers: 32 64, generic: true, absolute: true}
  param: {go: Param, pointers: 32 64}
  shared: {go: Shared, pointers: 32 64, generic: true}
  tex: {go: TexSpace}
  param::entry: {go: ParamEntry, of: param, pointers: 32 64}
  param::func: {go: ParamFunc, of: param, pointers: 32 64}
  shared::cta: {go: SharedCTA, of: shared, pointers: 32 64}
  shared::cluster: {go: SharedCluster, of: shared, pointers: 32 64}

enums:
  Accumulate: acc::f32=F32 acc::f16=F16
  Action: sync arrive red wait launch_dependents inc dec
  AllocClass: alloc_small=Small alloc_large=Large alloc_same=Same
  BarrierLayout: layout::v0=V0 layout::v1=V1
  BoolOp: and or xor
  Bound: clamp wrap trap zero
  Cache: ca=CA cg=CG cs=CS lu=LU cv=CV wb=WB wt=WT
  CacheLevel: L1=L1 L2=L2 L1::32B=L1Sector
  CancelQuery: >-
    is_canceled get_first_ctaid=FirstCTA get_first_ctaid::x=FirstCTAX get_first_ctaid::y=FirstCTAY
    get_first_ctaid::z=FirstCTAZ
  Cmp: >-
    eq=EQ ne=NE lt=LT le=LE gt=GT ge=GE lo=LO ls=LS hi=HI hs=HS
    equ=EQU neu=NEU ltu=LTU leu=LEU gtu=GTU geu=GEU num nan=NaN
  Collector: >-
    collector::a::fill=AFill collector::a::use=AUse collector::a::lastuse=ALastUse collector::a::discard=ADiscard
    collector::b0::fill=B0Fill collector::b0::use=B0Use collector::b0::lastuse=B0LastUse collector::b0::discard=B0Discard
    collector::b1::fill=B1Fill collector::b1::use=B1Use collector::b1::lastuse=B1LastUse collector::b1::discard=B1Discard
    collector::b2::fill=B2Fill collector::b2::use=B2Use collector::b2::lastuse=B2LastUse collector::b2::discard=B2Discard
    collector::b3::fill=B3Fill collector::b3::use=B3Use collector::b3::lastuse=B3LastUse collector::b3::discard=B3Discard
    collector::b::fill=BFill collector::b::use=BUse collector::b::lastuse=BLastUse collector::b::discard=BDiscard
  Completion: mbarrier::complete_tx::bytes=Mbarrier bulk_group mbarrier::complete_tx::16B=Mbarrier16B
  Channel: r g b a
  CTAGroup: cta_group::1=1 cta_group::2=2
  Dim: 1d=1D 2d=2D 3d=3D 4d=4D 5d=5D
  Direction: l=Left r=Right
  FloatClass: finite infinite number notanumber=NaN normal subnormal
  Geom: 1d=1D 2d=2D 3d=3D a1d=Array1D a2d=Array2D cube acube=ArrayCube 2dms=2DMS a2dms=Array2DMS
  IndexSize: b2=2 b4=4
  Kind: >-
    kind::f16=F16 kind::tf32=TF32 kind::f8f6f4=F8F6F4 kind::i8=I8
    kind::mxf8f6f4=MXF8F6F4 kind::mxf4=MXF4 kind::mxf4nvf4=MXF4NVF4 kind::ti16=TI16
  L1: >-
    L1::evict_normal=EvictNormal L1::evict_unchanged=EvictUnchanged L1::evict_first=EvictFirst
    L1::evict_last=EvictLast L1::no_allocate=NoAllocate
  L2: L2::evict_normal=EvictNormal L2::evict_unchanged=EvictUnchanged L2::evict_first=EvictFirst L2::evict_last=EvictLast
  Layout: row col
  LoadMode: >-
    tile tile::gather4=Gather4 tile::scatter4=Scatter4
    im2col=Im2col im2col::w=Im2colW im2col::w::128=Im2colW128 im2col_no_offs=Im2colNoOffs im2col_no_offs::w=Im2colNoOffsW
  MapField: >-
    global_address rank box_dim global_dim global_stride element_stride
    elemtype=ElemType interleave_layout swizzle_mode swizzle_atomicity fill_mode
  Matrix: a b c d
  Mipmap: base level grad
  Mode: lo hi wide
  Num: x1 x2 x4 x8 x16 x32 x64 x128
  Op: add min max inc dec and or xor cas=CAS exch
  Override: override::global_dim=Dim override::global_dim_stride=DimStride
  Packing: b6x16_p32=B6x16P32 b4x16_p64=B4x16P64
  Permute: f4e=F4E b4e=B4E rc8=RC8 ecl=ECL ecr=ECR rc16=RC16
  PhaseType: phase_type::primary=Primary phase_type::conditional=Conditional
  Policy: range fractional cvt
  PrefetchSize: L2::64B=64 L2::128B=128 L2::256B=256
  Proxy: >-
    alias async tensormap::generic=TensormapGeneric async::generic=AsyncGeneric
    generic::fabric fabric::generic fabric::fabric
  Query: >-
    width height depth channel_data_type channel_order normalized_coords array_size num_mipmap_levels num_samples
    force_unnormalized_coords filter_mode addr_mode_0 addr_mode_1 addr_mode_2 memory_layout
  Report: >-
    mbarrier::report::disabled=Disabled mbarrier::report::fabric=Fabric mbarrier::report::validity::per_element::ff=ElementFF
    mbarrier::report::validity::per_16bytes::8=Chunk8 mbarrier::report::validity::per_16bytes::80=Chunk80
    mbarrier::report::validity::per_16bytes::8000=Chunk8000 mbarrier::report::validity::per_16bytes::80000000=Chunk80000000
  Restrict: >-
    mbarrier_init sync_restrict::shared::cta=SharedCTA sync_restrict::shared::cluster=SharedCluster
    sync_restrict::shared::cluster::read=SharedClusterRead sync_restrict::shared::read::mma::a=ReadOfA
    sync_restrict::read=Read sync_restrict::reads=Reads sync_restrict::proxy::async=AsyncProxy op_restrict::fetching=Fetching
  Round: rn=RN rz=RZ rm=RM rp=RP rni=RNI rzi=RZI rmi=RMI rpi=RPI rna=RNA rs=RS
  Scale: shr7 shr15
  ScaleVec: scale_vec::1X=1X scale_vec::2X=2X scale_vec::4X=4X block16 block32
  Scope: cta=CTA cluster gpu=GPU sys gl=GL
  Sem: weak volatile relaxed acquire release acq_rel sc=SC
  Shape: >-
    m8n8 m8n16 m16n8 m16n16
    m8n8k4 m8n8k16 m8n8k32 m8n8k128 m8n32k16 m16n16k8 m16n16k16 m32n8k16
    m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n8k64 m16n8k128 m16n8k256
    m64n{8..256/8}k8 m64n{8..256/8}k16 m64n{8..256/8}k32 m64n{8..256/8}k64 m64n{8..32/8}k256 m64n{48..256/16}k256
  Shuffle: up down bfly idx
  Sparsity: >-
    sp::1:2=1Of2 sp::1:4=1Of4 sp::1:8=1Of8 sp::1:16=1Of16 sp::2:4=2Of4 sp::2:8=2Of8 sp::2:16=2Of16 sp::4:8=4Of8 sp::4:16=4Of16
  Surface: b=Bytes p=Samples
  ThreadSync: fence::before_thread_sync=Before fence::after_thread_sync=After
  TmemShape: >-
    32x32b=32x32b 16x64b=16x64b 16x128b=16x128b 16x256b=16x256b 16x32bx2=16x32bx2
    128x256b=128x256b 4x256b=4x256b 128x128b=128x128b 64x128b=64x128b 32x128b=32x128b
  Vec: v2=2 v4=4 v8=8
  VoteMode: all any uni ballot
  WaitFor: wait::ld=Ld wait::st=St
  Warps: warpx2::02_13=02And13 warpx2::01_23=01And23 warpx4=All

slots:
  type: Type
  dtype: DType Type
  atype: AType Type
  btype: BType Type
  ctype: CType Type
  stype: SType Type
  space: Space
  dspace: DstSpace Space
  sspace: SrcSpace Space
  acc: Accumulate
  action: Action
  addressing: Addressing Surface
  allocclass: AllocClass
  barrierlayout: Layout BarrierLayout
  boolop: BoolOp
  bound: Bound
  cachelevel: Level CacheLevel
  cancelquery: Query CancelQuery
  channel: Channel
  class: Class FloatClass
  cmp: Cmp
  collector: Collector
  collectorb: CollectorB Collector
  completion: Completion
  cop: Cache
  ctagroup: CTAGroup
  dim: Dim
  direction: Direction
  field: Field MapField
  geom: Geom
  indexsize: IndexSize
  kind: Kind
  l1: L1
  l2: L2
  secondary: Secondary L2
  layout: Layout
  alayout: ALayout Layout
  blayout: BLayout Layout
  loadmode: Mode LoadMode
  matrix: Matrix
  method: Method Policy
  mipmap: Mipmap
  mode: Mode
  num: Num
  op: Op
  override: Override
  packing: Packing
  permute: Mode Permute
  phasetype: PhaseType
  prefetchsize: PrefetchSize
  proxykind: ProxyKind Proxy
  query: Query
  report: Report
  restrict: Restrict
  rnd: Round
  scale: Scale
  scalevec: ScaleVec
  scope: Scope
  sem: Sem
  shape: Shape
  shuffle: Mode Shuffle
  sparsity: Sparsity
  threadsync: ThreadSync
  tmemshape: Shape TmemShape
  vec: Vec
  votemode: Mode VoteMode
  waitfor: WaitFor
  warps: Warps

flags: >-
  abs aligned approx b1024 ashift=AShift block_scale cc=CC cp_mask=CpMask cta=CTA expect_tx ftz=FTZ full ignore_oob=IgnoreOOB
  L2::cache_hint=CacheHint level mask mmio=MMIO multicast::cluster=Multicast multicast::cluster::all=Multicast NaN=NaN
  noComplete=NoComplete noftz=NoFTZ noinc=NoInc oob=OOB pack::16b=Pack parity po=PlusOne popc proxy read red relu sat
  satfinite=SatFinite scaled::n2::ue8m0=Scaled shiftamt=ShiftAmt tensormap to trans uni unified unpack::16b=Unpack
  xorsign=XorSign mbarrier::arrive::one
  2pi=TwoPi alias cond counted::bytes=Counted decompress::lut::b=DecompressB exclusive fabric multicast::cluster::16b=Multicast16
  multicast::cluster::32b=Multicast32 multimem override::global_address=OverrideAddress proxy::readonly=ReadOnly pzo=PZO
  scaled::n1::ue8m0=ScaledByOne spcompress=SpCompress valid_addr

registers:
  tid: {type: u32, also: u16, components: x y z w, doc: The thread's position in its CTA.}
  ntid: {type: u32, also: u16, components: x y z w, doc: The size of a CTA in threads.}
  ctaid: {type: u32, also: u16, components: x y z w, doc: The CTA's position in the grid.}
  nctaid: {type: u32, also: u16, components: x y z w, doc: The size of the grid in CTAs.}
  laneid: {type: u32, needs: ptx1.3, doc: The thread's position in its warp.}
  warpid: {type: u32, needs: ptx1.3, volatile: true, doc: The hardware slot in which the warp now runs.}
  nwarpid: {type: u32, needs: ptx2.0 sm_20, doc: The number of hardware slots for warps.}
  smid: {type: u32, needs: ptx1.3, volatile: true, doc: The multiprocessor on which the thread now runs.}
  nsmid: {type: u32, needs: ptx2.0 sm_20, doc: A bound above every multiprocessor's number.}
  gridid: {type: u64, also: u16 u32, doc: The launch's serial number in its context.}
  is_explicit_cluster: {type: pred, needs: ptx7.8 sm_90, doc: Whether the launch asked for clusters.}
  clusterid: {type: u32, components: x y z w, needs: ptx7.8 sm_90, doc: The cluster's position in the grid.}
  nclusterid: {type: u32, components: x y z w, needs: ptx7.8 sm_90, doc: The size of the grid in clusters.}
  cluster_ctaid: {type: u32, components: x y z w, needs: ptx7.8 sm_90, doc: The CTA's position in its cluster.}
  cluster_nctaid: {type: u32, components: x y z w, needs: ptx7.8 sm_90, doc: The size of a cluster in CTAs.}
  cluster_ctarank: {type: u32, needs: ptx7.8 sm_90, doc: The CTA's position in its cluster as one number.}
  cluster_nctarank: {type: u32, needs: ptx7.8 sm_90, doc: The number of CTAs in a cluster.}
  lanemask_eq: {type: u32, needs: ptx2.0 sm_20, doc: The mask of this lane.}
  lanemask_le: {type: u32, needs: ptx2.0 sm_20, doc: The mask of this lane and those below it.}
  lanemask_lt: {type: u32, needs: ptx2.0 sm_20, doc: The mask of the lanes below this one.}
  lanemask_ge: {type: u32, needs: ptx2.0 sm_20, doc: The mask of this lane and those above it.}
  lanemask_gt: {type: u32, needs: ptx2.0 sm_20, doc: The mask of the lanes above this one.}
  clock: {type: u32, volatile: true, doc: The low half of the cycle counter.}
  clock_hi: {type: u32, needs: ptx5.0 sm_20, volatile: true, doc: The high half of the cycle counter.}
  clock64: {type: u64, needs: ptx2.0 sm_20, volatile: true, doc: The cycle counter.}
  pm{0..3}: {type: u32, needs: ptx1.3, volatile: true, doc: The low half of a performance counter.}
  pm{4..7}: {type: u32, needs: ptx3.0 sm_20, volatile: true, doc: The low half of a performance counter.}
  pm{0..7}_64: {type: u64, needs: ptx4.0 sm_50, volatile: true, doc: A performance counter.}
  envreg{0..31}: {type: b32, needs: ptx2.1, doc: A value that the driver sets before the launch.}
  globaltimer: {type: u64, needs: ptx3.1 sm_30, volatile: true, doc: The device's timer in nanoseconds.}
  globaltimer_lo: {type: u32, needs: ptx3.1 sm_30, volatile: true, doc: The low half of the device's timer.}
  globaltimer_hi: {type: u32, needs: ptx3.1 sm_30, volatile: true, doc: The high half of the device's timer.}
  reserved_smem_offset_begin: {type: b32, needs: ptx7.6 sm_80, doc: Where the system's part of shared memory starts.}
  reserved_smem_offset_end: {type: b32, needs: ptx7.6 sm_80, doc: Where the system's part of shared memory ends.}
  reserved_smem_offset_cap: {type: b32, needs: ptx7.6 sm_80, doc: The size of the system's part of shared memory.}
  reserved_smem_offset_{0..1}: {type: b32, needs: ptx7.6 sm_80, doc: An offset in the system's part of shared memory.}
  total_smem_size: {type: u32, needs: ptx4.1 sm_20, doc: The bytes of static and dynamic shared memory that the CTA has.}
  aggr_smem_size: {type: u32, needs: ptx8.1 sm_90, doc: The CTA's bytes of shared memory with the system's part included.}
  dynamic_smem_size: {type: u32, needs: ptx4.1 sm_20, doc: The bytes of shared memory that the launch asked for.}
  current_graph_exec: {type: u64, needs: ptx8.0 sm_50, doc: The handle of the running device graph or else 0.}
  perctamemoryoffset: {go: PerCTAMemoryOffset, type: u64, needs: ptx9.4 sm_80, directive: minperctamemory, doc: The address of the global memory that is set aside for the CTA.}
  perctamemorysize: {go: PerCTAMemorySize, type: u32, needs: ptx9.4 sm_80, directive: minperctamemory, doc: The bytes of global memory that are set aside for each CTA.}
  locality_domain_id: {go: LocalityDomainID, type: u32, needs: ptx9.5 sm_100, volatile: true, doc: The locality domain of the multiprocessor.}
  locality_domain_supplemental_sm: {go: LocalityDomainSupplementalSM, type: u32, needs: ptx9.5 sm_100, volatile: true, doc: Whether the multiprocessor is one that its locality domain has to spare.}

# A key with "with" is one feature of a directive.
directives:
  version: {doc: Names the version of the language.}
  target: {doc: Names the architecture and its options.}
  target with texmode_unified: {needs: ptx1.5, doc: Keeps textures and samplers together.}
  target with texmode_independent: {needs: ptx1.5, doc: Declares samplers apart from textures.}
  target with debug: {needs: ptx3.0, doc: Says that the module has debug data.}
  target with map_f64_to_f32: {needs: sm<13, doc: Computes doubles as floats.}
  address_size: {needs: ptx2.3, doc: Sets the width of addresses.}
  entry: {doc: Defines a kernel.}
  entry with a parameter list: {needs: ptx1.4, doc: Lists the parameters before the body.}
  entry with over 256 bytes of parameters: {needs: ptx1.5, doc: Allows up to 4352 bytes.}
  entry with over 4352 bytes of parameters: {needs: ptx8.1 sm_70, doc: Allows up to 32764 bytes.}
  entry with a hidden parameter: {needs: ptx8.8, doc: Marks with .hidden a parameter that the compiler added.}
  func: {doc: Defines a device function.}
  func with .param parameters: {needs: ptx2.0 sm_20, doc: Passes values in memory.}
  func with an unsized array: {needs: ptx6.0 sm_30, doc: Takes a variable number of arguments.}
  alias: {needs: ptx6.3 sm_30, doc: Gives a function a second name.}
  branchtargets: {needs: ptx2.1 sm_20, doc: Lists the labels that a jump can reach.}
  calltargets: {needs: ptx2.1 sm_20, doc: Lists the functions that a call can reach.}
  callprototype: {needs: ptx2.1 sm_20, doc: Gives the signature of an indirect call.}
  maxntid: {needs: ptx1.3, doc: Bounds the threads in a CTA.}
  reqntid: {needs: ptx2.1, doc: Fixes the threads in a CTA.}
  minnctapersm: {needs: ptx2.0, doc: Asks that so many CTAs fit on one multiprocessor.}
  maxnctapersm: {needs: ptx1.3 ptx<2.1, doc: Is the old name of minnctapersm.}
  maxnreg: {needs: ptx1.3, doc: Bounds the registers of a thread.}
  noreturn: {needs: ptx6.4 sm_30, doc: Says that a function never returns.}
  abi_preserve: {needs: ptx9.0 sm_80, doc: Counts the data registers that a function saves for its caller.}
  abi_preserve_control: {needs: ptx9.0 sm_80, doc: Counts the control registers that a function saves for its caller.}
  explicitcluster: {needs: ptx7.8 sm_90, doc: Says that a launch must give a cluster shape.}
  reqnctapercluster: {needs: ptx7.8 sm_90, doc: Fixes the CTAs in a cluster.}
  maxclusterrank: {needs: ptx7.8 sm_90, doc: Bounds the CTAs in a cluster.}
  blocksareclusters: {needs: ptx9.0 sm_90, doc: Makes the grid of a launch count clusters.}
  minperctamemory: {needs: ptx9.4 sm_80, doc: Asks that so many bytes of global memory be set aside for each CTA.}
  language: {doc: Names the languages that a function was compiled from.}
  pragma: {needs: ptx2.0, doc: Passes a hint to the assembler.}
  section: {needs: ptx2.0, doc: Holds debug data.}
  section with an offset: {needs: ptx3.2, doc: Adds a number to a label.}
  section with a difference: {needs: ptx7.5, doc: Subtracts one label from another.}
  section with a negative number: {needs: ptx7.5, doc: Holds signed data.}
  file: {doc: Numbers a source file.}
  file with a time and size: {needs: ptx3.2, doc: Identifies the revision of the file.}
  loc: {doc: Ties the instructions that follow to a place in a source file.}
  loc with inlined_at: {needs: ptx7.2, doc: Also gives the call that was inlined.}
  loc_intermediate: {needs: ptx9.4, doc: Ties the next instruction to a place in a compiler's intermediate code.}
  nv_intermediate_source_section: {needs: ptx9.4, doc: Holds the text of a compiler's intermediate code.}
  metadata_section: {doc: Holds numbered records for tools.}
  metadata_section with a domain: {needs: ptx9.5 sm_107f, doc: Describes the events of trace.mark.}
  extern: {doc: Declares what another module defines.}
  visible: {doc: Lets other modules use a name.}
  weak: {needs: ptx3.1, doc: Exports a name that another module may override.}
  common: {needs: ptx5.0 sm_20, doc: Exports a variable that several modules may declare.}
  align: {doc: Sets the alignment of a variable.}
  ptr: {needs: ptx2.2, doc: Says what a kernel parameter points to.}
  attribute with .managed: {needs: ptx4.0 sm_30, doc: Shares a variable with the host.}
  attribute with .unified: {needs: ptx8.0 sm_90, doc: Gives a variable or function one address on all devices.}
  reg: {doc: Declares registers.}
  reg with module scope: {needs: ptx<3.0, doc: Shares a register among functions.}
  local: {doc: Declares memory of one thread.}
  local with module scope: {needs: ptx<3.0, doc: Shares a thread's variable among functions.}
  shared: {doc: Declares memory of one CTA.}
  const: {doc: Declares read-only memory.}
  const with a bank: {needs: ptx1.5 ptx<2.2, doc: Chooses the bank of constant memory.}
  global: {doc: Declares memory that all threads share.}
  param: {doc: Declares a parameter or an argument.}
  tex: {needs: ptx<1.5, doc: Declares a texture.}
  texref: {needs: ptx1.5, doc: Is the type of a texture.}
  samplerref: {needs: ptx1.5, doc: Is the type of a sampler.}
  surfref: {needs: ptx1.5, doc: Is the type of a surface.}
  b128: {needs: ptx8.3 sm_70, doc: Is the type of 128 bits.}
  f16x2: {needs: ptx4.2 sm_53, doc: Is the type of two halves.}
  global with a kernel's address: {needs: ptx3.1 sm_35, doc: Initialises a variable for a launch from the device.}
  global with a masked address: {needs: ptx7.1, doc: Initialises a variable with one byte of an address.}
  global with a masked number: {needs: ptx7.2, doc: Initialises a variable with one byte of a number.}

instructions:

  # ---------------------------------------------------------------- Arithmetic

  add:
    class: arithmetic
    doc: Adds two values.
    operands: &binary {d: out type, a: type|imm, b: type|imm}
    .rnd: $rounds
    forms:
      - syntax: add.type d, a, b
        .type: u16 u64 s16 s64
      - syntax: add{.sat}.type d, a, b
        .type: u32 s32 u16x2 s16x2 u8x4 s8x4
      - syntax: add{.rnd}{.ftz}{.sat}.type d, a, b
        .type: f32
      - syntax: add{.rnd}{.ftz}.type d, a, b
        .type: f32x2
      - syntax: add{.rnd}.type d, a, b
        .type: f64
      - syntax: add{.rn}{.ftz}{.sat}.type d, a, b
        .type: f16 f16x2
      - syntax: add{.rn}.type d, a, b
        .type: bf16 bf16x2
      - syntax: add{.rnd}{.sat}.type.atype d, a, b
        <<: &mixed
          .type: f32
          .atype: f16 bf16
          operands: {a: atype}
          needs: ptx8.6 sm_100
      - syntax: add{.rnd}.type.atype.btype d, a, b
        <<: &widened
          .type.atype.btype: f32x2.f16x2|bf16x2.f32x2
          operands: &mixedpair {a: atype, b: btype}
          needs: sm_107f
      - syntax: add.rz.ftz.type.atype.btype d, a, b
        <<: &tohalves {.type.atype.btype: f16x2.f32x2.f32x2, operands: *mixedpair, needs: sm_107f}
      - syntax: add.rz.type.atype.btype d, a, b
        <<: &tobfloats {.type.atype.btype: bf16x2.f32x2.f32x2, operands: *mixedpair, needs: sm_107f}
      - syntax: add{.rn}{.satfinite}.type.atype d, a, b
        <<: &fourbytes
          .type: e4m3x4 e5m2x4
          .atype: $miniquads
          operands: {a: atype}
          needs: ptx9.4 sm_100a or ptx9.4 sm_103a
    rules:
      - type=u16x2|s16x2 => ptx8.0 sm_90
      - sat type=u32|u16x2|s16x2 => ptx9.2 sm_120f or sm_107f
      - &quads type=u8x4|s8x4 => ptx9.2 sm_120f or sm_107f
      - &directed type=f32 rnd=rm|rp => sm_20
      - &pairs type=f32x2 => ptx8.6 sm_100
      - &flushed ftz => ptx1.4
      - &double type=f64 => $float64
      - &half type=f16|f16x2 => ptx4.2 sm_53
      - &bfloat type=bf16|bf16x2 => ptx7.8 sm_90

  sub:
    class: arithmetic
    doc: Subtracts b from a.
    operands: *binary
    .rnd: $rounds
    forms:
      - syntax: sub.type d, a, b
        .type: u16 u32 u64 s16 s64
      - syntax: sub{.sat}.type d, a, b
        .type: s32 u8x4 s8x4
      - syntax: sub{.rnd}{.ftz}{.sat}.type d, a, b
        .type: f32
      - syntax: sub{.rnd}{.ftz}.type d, a, b
        .type: f32x2
      - syntax: sub{.rnd}.type d, a, b
        .type: f64
      - syntax: sub{.rn}{.ftz}{.sat}.type d, a, b
        .type: f16 f16x2
      - syntax: sub{.rn}.type d, a, b
        .type: bf16 bf16x2
      - syntax: sub{.rnd}{.sat}.type.atype d, a, b
        <<: *mixed
      - syntax: sub{.rnd}.type.atype.btype d, a, b
        <<: *widened
      - syntax: sub.rz.ftz.type.atype.btype d, a, b
        <<: *tohalves
      - syntax: sub.rz.type.atype.btype d, a, b
        <<: *tobfloats
      - syntax: sub{.rn}{.satfinite}.type.atype d, a, b
        <<: *fourbytes
    rules: [*quads, *directed, *pairs, *flushed, *double, *half, *bfloat]

  mul:
    class: arithmetic
    doc: Multiplies two values; for integers, keeps the low half, the high half or all of the product.
    leading: lo hi wide
    operands: *binary
    .rnd: $rounds
    forms:
      - syntax: mul.mode.type d, a, b
        .mode: lo hi
        .type: $ints
      - syntax: mul.wide.type d, a, b
        .type: u16 u32 s16 s32
        operands: {d: out wide(type)}
      - syntax: mul{.rnd}{.ftz}{.sat}.type=f32 d, a, b
      - syntax: mul{.rnd}{.ftz}.type=f32x2 d, a, b
      - syntax: mul{.rnd}.type=f64 d, a, b
      - syntax: mul{.rn}{.ftz}{.sat}.type d, a, b
        .type: f16 f16x2
      - syntax: mul{.rn}.type d, a, b
        .type: bf16 bf16x2
      - syntax: mul.ftz.rz.type.atype.btype d, a, b
        <<: *tohalves
      - syntax: mul.rz.type.atype.btype d, a, b
        <<: *tobfloats
      - syntax: mul.type.atype.btype d, a, b
        .type.atype.btype: bf16x2.bf16x2.f16x2 f16x2.f16x2.bf16x2
        operands: *mixedpair
        needs: sm_107f
      - syntax: mul{.rn}{.satfinite}.type.atype.btype d, a, b
        <<: &fourproducts {<<: *fourbytes, .btype: $miniquads, operands: *mixedpair}
    rules: [*directed, *pairs, *flushed, *double, *half, *bfloat]

  mad:
    class: arithmetic
    doc: Multiplies a by b and adds c.
    leading: lo hi wide
    operands: &ternary {d: out type, a: type|imm, b: type|imm, c: type|imm}
    .rnd: $rounds
    forms:
      - syntax: mad.mode.type d, a, b, c
        .mode: lo hi
        .type: $ints
      - syntax: mad.wide.type d, a, b, c
        .type: u16 u32 s16 s32
        operands: {d: out wide(type), c: wide(type)|imm}
      - syntax: mad.hi.sat.s32 d, a, b, c
      - syntax: mad{.rnd}{.ftz}{.sat}.f32 d, a, b, c
        rules:
          - *flushed
          - rnd => sm_20
          - "!rnd => sm<20 or ptx<3.2"
      - syntax: mad{.rnd}.f64 d, a, b, c
        needs: $float64
        rules: ["!rnd => ptx<1.4"]

  mul24:
    class: arithmetic
    doc: Multiplies two 24-bit integers and keeps 32 bits from either end of the product.
    leading: lo hi
    operands: *binary
    forms:
      - syntax: mul24.mode.type d, a, b
        .mode: lo hi
        .type: u32 s32

  mad24:
    class: arithmetic
    doc: Multiplies two 24-bit integers and adds c to 32 bits from either end of the product.
    leading: lo hi
    operands: *ternary
    forms:
      - syntax: mad24.mode.type d, a, b, c
        .mode: lo hi
        .type: u32 s32
      - syntax: mad24.hi.sat.s32 d, a, b, c

  clmad:
    class: arithmetic
    doc: Multiplies a by b without carries, and adds c in the same way to one half of the product.
    leading: lo hi
    needs: ptx9.3 sm_80
    operands: {d: out u64, a: u64|imm, b: u64|imm, c: u64|imm}
    forms:
      - syntax: clmad.mode.u64 d, a, b, c
        .mode: lo hi

  sad:
    class: arithmetic
    doc: Adds the distance between a and b to c.
    operands: *ternary
    forms:
      - syntax: sad.type d, a, b, c
        .type: $ints

  div:
    class: arithmetic
    doc: Divides a by b.
    sums: false
    leading: full
    operands: *binary
    .rnd: $rounds
    forms:
      - syntax: div.type d, a, b
        .type: $ints
      - syntax:
          - div.approx{.ftz}.f32 d, a, b
          - div.full{.ftz}.f32 d, a, b
        needs: ptx1.4
      - syntax: div.rnd{.ftz}.f32 d, a, b
        needs: ptx1.4 sm_20
      - syntax: div.rnd.f64 d, a, b
        needs: ptx1.4
        rules: [rnd!=rn => sm_20]
      - syntax: div.type d, a, b
        <<: &unrounded {.type: f32 f64, needs: ptx<1.4}
    rules: [*double]

  rem:
    class: arithmetic
    doc: Gives the remainder of a divided by b.
    operands: *binary
    forms:
      - syntax: rem.type d, a, b
        .type: $ints

  abs:
    class: arithmetic
    doc: Gives the magnitude of a value.
    operands: &unary {d: out type, a: type|imm}
    forms:
      - syntax: abs.type d, a
        .type: s16 s32 s64 f64 bf16 bf16x2
      - syntax: abs{.ftz}.type d, a
        .type: f32 f16 f16x2
    rules:
      - *flushed
      - *double
      - type=f16|f16x2 => ptx6.5 sm_53
      - &bfloat80 type=bf16|bf16x2 => ptx7.0 sm_80

  neg:
    class: arithmetic
    doc: Changes the sign of a value.
    operands: *unary
    forms:
      - syntax: neg.type d, a
        .type: s16 s32 s64 s8x4 f64 bf16 bf16x2
      - syntax: neg{.ftz}.type d, a
        .type: f32 f16 f16x2
    rules:
      - *flushed
      - *double
      - type=s8x4 => ptx9.2 sm_120f or sm_107f
      - type=f16|f16x2 => ptx6.0 sm_53
      - *bfloat80

  min:
    class: arithmetic
    doc: Gives the least of two or three values.
    operands: *ternary
    forms:
      - syntax: min.type d, a, b
        .type: u16 u32 u64 s16 s64 u16x2 u8x4 f64
      - syntax: min{.relu}.type d, a, b
        .type: s32 s16x2 s8x4
      - syntax: min{.ftz}{.NaN}{.xorsign.abs}.type d, a, b
        .type: f32 f16 f16x2
      - syntax: min{.NaN}{.xorsign.abs}.type d, a, b
        .type: bf16 bf16x2
      - syntax: min{.ftz}{.NaN}{.abs}.f32 d, a, b, c
        needs: ptx8.8 sm_100
    rules: &extremes
      - *flushed
      - *double
      - *quads
      - type=u16x2|s16x2 => ptx8.0 sm_90
      - type=$halves => ptx7.0 sm_80
      - relu => ptx8.0 sm_90
      - NaN => ptx7.0 sm_80
      - xorsign => ptx7.2 sm_86

  max:
    class: arithmetic
    doc: Gives the greatest of two or three values.
    operands: *ternary
    forms:
      - syntax: max.type d, a, b
        .type: u16 u32 u64 s16 s64 u16x2 u8x4 f64
      - syntax: max{.relu}.type d, a, b
        .type: s32 s16x2 s8x4
      - syntax: max{.ftz}{.NaN}{.xorsign.abs}.type d, a, b
        .type: f32 f16 f16x2
      - syntax: max{.NaN}{.xorsign.abs}.type d, a, b
        .type: bf16 bf16x2
      - syntax: max{.ftz}{.NaN}{.abs}.f32 d, a, b, c
        needs: ptx8.8 sm_100
    rules: *extremes

  dp4a:
    class: arithmetic
    doc: Adds to c the dot product of the four bytes of a and the four of b.
    <<: &dot
      needs: ptx5.0 sm_61
      operands: {d: out atype, a: atype|imm, b: btype|imm, c: atype|imm}
      .atype: u32 s32
      .btype: u32 s32
    forms:
      - syntax: dp4a.atype.btype d, a, b, c

  dp2a:
    class: arithmetic
    doc: Adds to c the dot product of the two halves of a and two bytes of b.
    leading: lo hi
    <<: *dot
    forms:
      - syntax: dp2a.mode.atype.btype d, a, b, c
        .mode: lo hi

  add.cc:
    class: arithmetic
    go: AddCC
    doc: Adds two integers and sets the carry.
    leading: none
    effects: [writes carry]
    <<: &carried
      needs: ptx1.2
      operands: *binary
      .type: u32 s32 u64 s64
      rules: [type=u64|s64 => ptx4.3 sm_20]
    forms:
      - syntax: add.cc.type d, a, b

  addc:
    class: arithmetic
    doc: Adds two integers and the carry.
    effects: &chain [reads carry, writes carry if cc]
    <<: *carried
    forms:
      - syntax: addc{.cc}.type d, a, b

  sub.cc:
    class: arithmetic
    go: SubCC
    doc: Subtracts b from a and sets the borrow.
    leading: none
    effects: [writes carry]
    <<: *carried
    needs: ptx1.3
    forms:
      - syntax: sub.cc.type d, a, b

  subc:
    class: arithmetic
    doc: Subtracts b and the borrow from a.
    effects: *chain
    <<: *carried
    needs: ptx1.3
    forms:
      - syntax: subc{.cc}.type d, a, b

  mad.cc:
    class: arithmetic
    go: MadCC
    doc: Adds c to half of the product of a and b, and sets the carry.
    leading: lo hi
    effects: [writes carry]
    <<: &carriedproduct
      needs: ptx3.0 sm_20
      operands: *ternary
      .mode: lo hi
      .type: u32 s32 u64 s64
      rules: [type=u64|s64 => ptx4.3]
    forms:
      - syntax: mad.mode.cc.type d, a, b, c

  madc:
    class: arithmetic
    doc: Adds c and the carry to half of the product of a and b.
    leading: lo hi
    effects: *chain
    <<: *carriedproduct
    forms:
      - syntax: madc.mode{.cc}.type d, a, b, c

  # ---------------------------------------------------------------- Floating point

  fma:
    class: float
    doc: Multiplies a by b and adds c, rounding once.
    operands: *ternary
    .rnd: $rounds
    forms:
      - syntax: fma.rnd{.ftz}{.sat}.type d, a, b, c
        .type: f32
        needs: ptx2.0 sm_20
      - syntax: fma.rnd{.ftz}.type d, a, b, c
        .type: f32x2
      - syntax: fma.rnd.type d, a, b, c
        .type: f64
        needs: ptx1.4
      - syntax:
          - fma.rn{.ftz}{.sat}.type d, a, b, c
          - fma.rn{.ftz}.relu.type d, a, b, c
        .type: f16 f16x2
      - syntax: fma.rnd{.relu}.type d, a, b, c  # The manual has only .rn, but compilers write the others.
        .type: bf16 bf16x2
      - syntax: fma.rn.oob{.relu}.type d, a, b, c
        .type: $halves
        needs: ptx8.1 sm_90
      - syntax: fma.rnd{.sat}.type.atype d, a, b, c
        .type: f32
        .atype: f16 bf16
        operands: {a: atype, b: atype}
        needs: ptx8.6 sm_100
      - syntax: fma.rnd.type.atype.btype.ctype d, a, b, c
        .type.atype.btype.ctype: f32x2.f16x2|bf16x2.f32x2.f32x2
        operands: {a: atype, b: btype, c: ctype}
        needs: sm_107f
      - syntax: fma{.rn}{.satfinite}.type.atype.btype d, a, b, c
        <<: *fourproducts
    rules: [*pairs, *double, *half, *bfloat80, relu => ptx7.0 sm_80]

  testp:
    class: float
    doc: Tells whether a value is of a class, such as finite or subnormal.
    needs: ptx2.0 sm_20
    operands: {p: out pred, a: type|imm}
    forms:
      - syntax: testp.class.type p, a
        .class: finite infinite number notanumber normal subnormal
        .type: f32 f64

  copysign:
    class: float
    doc: Gives b the sign of a.
    needs: ptx2.0 sm_20
    operands: *binary
    forms:
      - syntax: copysign.type d, a, b
        .type: f32 f64

  rcp:
    class: float
    doc: Divides one by a value.
    operands: *unary
    .rnd: $rounds
    forms:
      - syntax: rcp.approx{.ftz}.f32 d, a
        needs: ptx1.4
      - syntax: rcp.rnd{.ftz}.f32 d, a
        needs: ptx2.0 sm_20
      - syntax: rcp.rnd.f64 d, a
        needs: ptx1.4
        rules: [rnd!=rn => ptx2.0 sm_20]
      - syntax: rcp.f32 d, a
        needs: ptx<1.4
    rules: [*double]

  rcp.approx.ftz.f64:
    class: float
    go: RcpApproxFTZF64
    doc: Estimates one over a double from its upper 32 bits.
    leading: none
    needs: ptx2.1 sm_20
    operands: &unary64 {d: out f64, a: f64|imm}
    forms:
      - syntax: rcp.approx.ftz.f64 d, a

  sqrt:
    class: float
    doc: Gives the square root of a value.
    operands: *unary
    .rnd: $rounds
    forms:
      - syntax: sqrt.approx{.ftz}.f32 d, a
        needs: ptx1.4
      - syntax: sqrt.rnd{.ftz}.f32 d, a
        needs: ptx2.0 sm_20
      - syntax: sqrt.rnd.f64 d, a
        needs: ptx1.4
        rules: [rnd!=rn => ptx2.0 sm_20]
      - syntax: sqrt.type d, a
        <<: *unrounded
    rules: [*double]

  rsqrt:
    class: float
    doc: Estimates one over the square root of a value.
    operands: *unary
    forms:
      - syntax: rsqrt.approx{.ftz}.f32 d, a
        needs: ptx1.4
      - syntax: rsqrt.approx.f64 d, a
        needs: ptx1.4
      - syntax: rsqrt.type d, a
        .type: f32 f64
        <<: &impliedapprox {needs: ptx<1.4, tolerated: only the first versions of PTX leave out .approx}
    rules: [*double]

  rsqrt.approx.ftz.f64:
    class: float
    go: RsqrtApproxFTZF64
    doc: Estimates one over the square root of a double from its upper 32 bits.
    leading: none
    needs: ptx4.0 sm_20
    operands: *unary64
    forms:
      - syntax: rsqrt.approx.ftz.f64 d, a

  sin:
    class: float
    doc: Estimates the sine of an angle in radians, or with .2pi in turns.
    operands: &unary32 {d: out f32, a: f32|imm}
    forms:
      - syntax: sin.approx{.ftz}.f32 d, a
        needs: ptx1.4
      - syntax: sin.approx.ftz.2pi.f32 d, a
        needs: ptx9.5
      - syntax: sin.f32 d, a
        <<: *impliedapprox

  cos:
    class: float
    doc: Estimates the cosine of an angle in radians, or with .2pi in turns.
    operands: *unary32
    forms:
      - syntax: cos.approx{.ftz}.f32 d, a
        needs: ptx1.4
      - syntax: cos.approx.ftz.2pi.f32 d, a
        needs: ptx9.5
      - syntax: cos.f32 d, a
        <<: *impliedapprox

  lg2:
    class: float
    doc: Estimates the logarithm to base two.
    operands: *unary32
    forms:
      - syntax: lg2.approx{.ftz}.f32 d, a
        needs: ptx1.4
      - syntax: lg2.f32 d, a
        <<: *impliedapprox

  ex2:
    class: float
    doc: Estimates two to the power of a value.
    operands: *unary
    forms:
      - syntax: ex2.approx{.ftz}.f32 d, a
        needs: ptx1.4
      - syntax: ex2.approx.type d, a
        .type: f16 f16x2
        needs: ptx7.0 sm_75
      - syntax: ex2.approx.ftz.type d, a
        .type: bf16 bf16x2
        needs: ptx7.8 sm_90
      - syntax: ex2.f32 d, a
        <<: *impliedapprox

  tanh:
    class: float
    doc: Estimates the hyperbolic tangent.
    needs: ptx7.0 sm_75
    operands: *unary
    forms:
      - syntax: tanh.approx.type d, a
        .type: f32 $halves
    rules: [*bfloat]

  # ---------------------------------------------------------------- Comparison and selection

  set:
    class: compare
    doc: Compares two values and gives the answer as a number, with all ones or 1.0 for true.
    operands: {d: out dtype, a: atype|imm, b: atype|imm, c: pred|imm}
    .cmp: $ordered $unordered
    .boolop: and or xor
    forms:
      - syntax: &set
          - set.cmp{.ftz}.dtype.atype d, a, b
          - set.cmp.boolop{.ftz}.dtype.atype d, a, b, {!}c
        .cmp: $ordered lo ls hi hs $unordered
        .dtype: u32 s32 f32
        .atype: $bits $ints f32 f64
        rules: [ftz => atype=f32]
      - syntax: *set
        .dtype: f16
        .atype: &tohalf $bits $ints f16 f32 f64
        needs: ptx4.2 sm_53
        rules: [ftz => atype=f16|f32]
      - syntax: *set
        .dtype.atype: u16|s16|u32|s32.f16 u32|s32|f16x2.f16x2
        needs: ptx4.2 sm_53
        rules: [dtype=$ints => ptx6.5]
      - syntax: &setbfloat
          - set.cmp.dtype.atype d, a, b
          - set.cmp.boolop.dtype.atype d, a, b, {!}c
        .dtype: bf16
        .atype: *tohalf
        operands: &nopredliteral {c: pred}
        needs: ptx7.8 sm_90
      - syntax: *setbfloat
        .dtype.atype: u16|s16|u32|s32.bf16 u32|s32|bf16x2.bf16x2
        operands: *nopredliteral
        needs: ptx7.8 sm_90
      - syntax: *setbfloat
        .dtype.atype: bf16.bf16
        operands: *nopredliteral
        needs: ptx7.8 sm_90
        tolerated: a bf16 result cannot come from bf16 sources, though cuda_bf16.h writes that
      - syntax: set.cmp.dtype d, a, b
        .cmp: $ordered lo ls hi hs
        .dtype: u8x4 s8x4 u16x2 s16x2
        operands: {a: dtype|imm, b: dtype|imm}
        needs: sm_107f
    rules:
      - *flushed
      - atype=$bits => cmp=eq|ne
      - cmp=lo|ls|hi|hs => atype=u16|u32|u64 or dtype=u8x4|u16x2
      - cmp=$unordered => atype=f32|f64|$halves
      - atype=f64 => $float64

  setp:
    class: compare
    doc: Compares two values and sets p to the answer, and q to its opposite or to the answer for the upper halves.
    operands: {p: out pred|_, q: out pred|_, a: type|imm, b: type|imm, c: pred|imm}
    .cmp: $ordered $unordered
    .boolop: and or xor
    forms:
      - syntax:
          - setp.cmp{.ftz}.type p{|q}, a, b
          - setp.cmp.boolop{.ftz}.type p{|q}, a, b, {!}c
        .cmp: $ordered lo ls hi hs $unordered
        .type: $bits $ints f32 f64
      - syntax: &setphalf
          - setp.cmp{.ftz}.type p, a, b
          - setp.cmp.boolop{.ftz}.type p, a, b, {!}c
        .type: f16
      - {syntax: *setphalf, .type: bf16, operands: *nopredliteral}
      - syntax: &setppair
          - setp.cmp{.ftz}.type p|q, a, b
          - setp.cmp.boolop{.ftz}.type p|q, a, b, {!}c
        .type: f16x2
      - {syntax: *setppair, .type: bf16x2, operands: *nopredliteral}
    rules:
      - ftz => type=f32|f16|f16x2 ptx1.4
      - type=$bits => cmp=eq|ne
      - cmp=lo|ls|hi|hs => type=u16|u32|u64
      - cmp=$unordered => type=f32|f64|$halves
      - *double
      - *half
      - *bfloat

  selp:
    class: compare
    doc: Gives a if the predicate c is true, and b if not.
    operands: {d: out type, a: type|imm, b: type|imm, c: pred|imm}
    forms:
      - syntax: selp.type d, a, b, {!}c
        .type: $bits $ints f32 f64
    rules: [*double]

  slct:
    class: compare
    doc: Gives a if c is zero or more, and b if not.
    operands: {d: out type, a: type|imm, b: type|imm, c: ctype|imm}
    forms:
      - syntax: slct{.ftz}.type.ctype d, a, b, c
        .type: $bits $ints f32 f64
        .ctype: s32 f32
    rules: [ftz => ctype=f32 ptx1.4, *double]

  # ---------------------------------------------------------------- Bits

  and:
    class: bits
    doc: Keeps the bits that are set in both values.
    operands: *binary
    forms:
      - syntax: and.type d, a, b
        .type: $bits
      - syntax: and.pred d, {!}a, {!}b

  or:
    class: bits
    doc: Keeps the bits that are set in either value.
    operands: *binary
    forms:
      - syntax: or.type d, a, b
        .type: $bits
      - syntax: or.pred d, {!}a, {!}b

  xor:
    class: bits
    doc: Keeps the bits in which two values differ.
    operands: *binary
    forms:
      - syntax: xor.type d, a, b
        .type: $bits
      - syntax: xor.pred d, {!}a, {!}b

  not:
    class: bits
    doc: Flips every bit.
    operands: *unary
    forms:
      - syntax: not.type d, a
        .type: $bits
      - syntax: not.pred d, {!}a

  cnot:
    class: bits
    doc: Gives 1 for zero, and 0 for anything else.
    operands: *unary
    forms:
      - syntax: cnot.type d, a
        .type: $bits

  lop3:
    class: bits
    doc: Combines three values bit by bit, by the truth table lut.
    needs: ptx4.3 sm_50
    operands: {d: out b32, p: out pred, a: b32|imm, b: b32|imm, c: b32|imm, lut: imm(0..255), q: pred|imm}
    forms:
      - syntax: lop3.b32 d, a, b, c, lut
      - syntax: lop3.boolop.b32 d|p, a, b, c, lut, {!}q
        .boolop: and or
        operands: {d: out b32|_}
        needs: ptx8.2 sm_70

  shf:
    class: bits
    doc: Shifts the 64 bits of b above a by c, and keeps the half that bits move into.
    leading: l r
    needs: ptx3.1 sm_32
    operands: {d: out b32, a: b32|imm, b: b32|imm, c: u32|imm}
    forms:
      - syntax: shf.direction.bound.b32 d, a, b, c
        .direction: l r
        .bound: clamp wrap

  shl:
    class: bits
    doc: Shifts a left by b bits.
    operands: &shift {d: out type, a: type|imm, b: u32|imm}
    forms:
      - syntax: shl.type d, a, b
        .type: $bits

  shr:
    class: bits
    doc: Shifts a right by b bits, keeping the sign of a signed type.
    operands: *shift
    forms:
      - syntax: shr.type d, a, b
        .type: $bits $ints

  popc:
    class: bits
    doc: Counts the bits that are set.
    needs: ptx2.0 sm_20
    operands: &count {d: out u32, a: type|imm}
    forms:
      - syntax: popc.type d, a
        .type: b32 b64

  clz:
    class: bits
    doc: Counts the zeros above the highest set bit.
    needs: ptx2.0 sm_20
    operands: *count
    forms:
      - syntax: clz.type d, a
        .type: b32 b64

  bfind:
    class: bits
    doc: Finds the highest bit that differs from the sign.
    needs: ptx2.0 sm_20
    operands: *count
    forms:
      - syntax: bfind{.shiftamt}.type d, a
        .type: u32 u64 s32 s64

  fns:
    class: bits
    doc: Finds the set bit of mask that lies offset set bits away from base.
    needs: ptx6.0 sm_30
    operands: {d: out b32, mask: b32|imm, base: u32|imm, offset: s32|imm}
    forms:
      - syntax: fns.b32 d, mask, base, offset

  brev:
    class: bits
    doc: Puts the bits in the opposite order.
    needs: ptx2.0 sm_20
    operands: *unary
    forms:
      - syntax: brev.type d, a
        .type: b32 b64

  bfe:
    class: bits
    doc: Extracts c bits of a, starting at bit b.
    needs: ptx2.0 sm_20
    operands: {d: out type, a: type|imm, b: u32|imm(0..255), c: u32|imm(0..255)}
    forms:
      - syntax: bfe.type d, a, b, c
        .type: u32 u64 s32 s64

  bfi:
    class: bits
    doc: Gives b with len of its bits, starting at bit pos, replaced by the low bits of a.
    needs: ptx2.0 sm_20
    operands: {d: out type, a: type|imm, b: type|imm, pos: u32|imm(0..255), len: u32|imm(0..255)}
    forms:
      - syntax: bfi.type d, a, b, pos, len
        .type: b32 b64

  szext:
    class: bits
    doc: Extends the low b bits of a, with their sign or with zeros.
    needs: ptx7.6 sm_70
    operands: *shift
    forms:
      - syntax: szext.bound.type d, a, b
        .bound: clamp wrap
        .type: u32 s32

  bmsk:
    class: bits
    doc: Makes a mask of b ones that starts at bit a.
    needs: ptx7.6 sm_70
    operands: {d: out u32, a: u32|imm, b: u32|imm}
    forms:
      - syntax: bmsk.bound.b32 d, a, b
        .bound: clamp wrap

  prmt:
    class: bits
    doc: Picks four of the eight bytes of a and b, as c says.
    needs: ptx2.0 sm_20
    operands: {d: out b32, a: b32|imm, b: b32|imm, c: b32|imm}
    forms:
      - syntax: prmt.b32{.permute} d, a, b, c
        .permute: f4e b4e rc8 ecl ecr rc16

  # ---------------------------------------------------------------- Moves and conversions

  mov:
    class: convert
    doc: Copies a value or an address into a register, or packs or unpacks a vector.
    operands: {d: out type}
    forms:
      - syntax: mov.type d, a
        .type: $bits $ints
        operands: {a: type|imm|sreg|var|func}
      - syntax: mov.type d, a
        .type: f32 f64 b128
        operands: {a: type|imm}
      - syntax: mov.u64 d, a
        operands: {a: texref|samplerref|surfref}
        needs: ptx3.1 sm_20
      - syntax: mov.pred d, {!}a
        operands: {a: type|imm|sreg}
      - syntax: mov.vec.type d, a
        .vec: v2 v4
        .type: b16 u16 s16 f32 $doubles
        operands: {d: "out type|_[vec]", a: "type|imm[vec]"}
        rules: [vec=v4 => type!=$doubles]
      - syntax: mov.vec.type d, a
        .vec: v2 v4
        .type: b32 u32 s32
        operands: {d: "out type|_[vec]", a: "type|imm|sreg[vec]"}
      - {syntax: "mov.b16 d, a", operands: {a: "b8|imm[2]"}}
      - {syntax: "mov.b32 d, a", operands: {a: "b16|imm[2]"}}
      - {syntax: "mov.b32 d, a", operands: {a: "b8|imm[4]"}}
      - {syntax: "mov.b64 d, a", operands: {a: "b32|imm|sreg[2]"}}
      - {syntax: "mov.b64 d, a", operands: {a: "b16|imm[4]"}}
      - {syntax: "mov.b128 d, a", operands: {a: "b64|imm|sreg[2]"}}
      - {syntax: "mov.b128 d, a", operands: {a: "b32|imm|sreg[4]"}}
      - {syntax: "mov.b16 d, a", operands: {d: "out b8|_[2]", a: type|imm}}
      - {syntax: "mov.b32 d, a", operands: {d: "out b16|_[2]", a: type|imm|sreg}}
      - {syntax: "mov.b32 d, a", operands: {d: "out b8|_[4]", a: type|imm}}
      - {syntax: "mov.b64 d, a", operands: {d: "out b32|_[2]", a: type|imm|sreg}}
      - {syntax: "mov.b64 d, a", operands: {d: "out b16|_[4]", a: type|imm}}
      - {syntax: "mov.b128 d, a", operands: {d: "out b64|_[2]", a: type}}
      - {syntax: "mov.b128 d, a", operands: {d: "out b32|_[4]", a: type}}
      - {syntax: "mov.type d, a", .type: $bits, operands: {a: "type|imm[1]"}, tolerated: a vector of one element is not a pack}
      - {syntax: "mov.type d, a", .type: $bits, operands: {d: "out type[1]", a: type|imm}, tolerated: a vector of one element is not an unpack}
    rules:
      - *double
      - &quadword type=b128 => ptx8.3 sm_70

  cvt:
    class: convert
    doc: Converts a value to another type, or two or four values to a packed type.
    operands: {d: out dtype, a: atype|imm, b: atype|imm, rbits: only(b32), scaleFactor: only(b16) if scaled::n2::ue8m0}
    forms:
      # Integers, f16, f32 and f64, whose registers may be wider than their types.
      - syntax: cvt{.sat}.dtype.atype d, a
        .dtype: $allints
        .atype: $allints
        operands: {d: out dtype+, a: atype+|imm|sreg}
        rules:  # There must be something to clamp.
          - sat atype=u8 => dtype=s8
          - sat atype=u16 => dtype=u8|s8|s16
          - sat atype=u32 => dtype!=u32|u64|s64
          - sat atype=u64 => dtype!=u64
          - sat atype=s8 => dtype=u8|u16|u32|u64
          - sat atype=s16 => dtype!=s16|s32|s64
          - sat atype=s32 => dtype!=s32|s64
          - sat atype=s64 => dtype!=s64
      - syntax: cvt.rnd{.ftz}{.sat}.dtype.atype d, a
        .rnd: $introunds
        .dtype: $allints
        .atype: f16 f32 f64
        operands: &relaxed {d: out dtype+, a: atype+|imm}
        rules: [ftz => dtype!=u64|s64]
      - syntax: cvt.rnd{.ftz}{.sat}.dtype.atype d, a
        .rnd: $rounds
        .dtype: f16 f32 f64
        .atype: $allints
        operands: *relaxed
      - syntax: cvt{.rnd}{.ftz}{.sat}.dtype.atype d, a
        .rnd: $introunds
        .dtype.atype: f16.f16 f32.f32 f64.f64
        operands: *relaxed
      - syntax: cvt.rnd{.ftz}{.sat}.dtype.atype d, a
        .rnd: $rounds
        .dtype.atype: f16.f32|f64 f32.f64
        operands: *relaxed
        rules: [ftz => dtype=f16]
      - syntax: cvt{.ftz}{.sat}.dtype.atype d, a
        .dtype.atype: f32|f64.f16 f64.f32
        operands: *relaxed
        rules: [ftz => atype=f16]
      # ptxas emulates .ftz between f32 and 64 bits, and then takes fewer of the wider registers.
      - syntax:
          - cvt.ftz{.sat}.dtype=f64.atype=f32 d, a
          - cvt.rnd=rn.ftz{.sat}.dtype=f32.atype=f64 d, a
        operands: &flushed64 {d: out dtype|only(b64), a: atype|only(b64)|imm}
      - syntax: cvt.rnd.ftz{.sat}.dtype.atype=f32 d, a
        .rnd: $introunds
        .dtype: u64 s64
        operands: *flushed64
      - syntax: cvt.rnd.ftz{.sat}.dtype=f32.atype=f64 d, a
        .rnd: rz rm rp
      # bf16
      - syntax: cvt{.rnd}{.ftz}.dtype.atype d, a
        .rnd: $rounds
        .dtype.atype: f32.bf16
        needs: ptx7.1 sm_80
        rules: [ftz => ptx7.8 sm_90]
      - syntax: cvt.rnd.dtype.atype d, a
        .rnd: $introunds
        .dtype: $allints
        .atype: bf16
        needs: ptx7.8 sm_90
      - syntax: cvt.rnd{.ftz}.dtype.atype d, a
        .rnd: $rounds
        .dtype: bf16
        .atype: $allints f32 f64
        rules:
          - atype!=f32 => ptx7.8 sm_90
          - rnd=rm|rp => ptx7.8 sm_90
      - syntax: cvt{.rnd}.dtype.atype d, a
        .rnd: $introunds
        .dtype.atype: bf16.bf16
        needs: ptx7.8 sm_90
      - syntax: cvt{.rnd}.dtype.atype d, a
        .rnd: $rounds
        .dtype.atype: bf16.f16 f16|f64.bf16
        needs: ptx7.8 sm_90
      # From f32 to 16 bits and tf32
      - syntax: cvt.rnd{.relu}{.satfinite}{.pzo}.dtype.atype d, a
        .rnd: rn rz
        .dtype.atype: f16.f32
        operands: *relaxed
        rules: [relu => ptx7.0 sm_80]
      - syntax: cvt.rnd{.relu}{.satfinite}{.pzo}.dtype.atype d, a
        .rnd: rn rz
        .dtype.atype: bf16.f32
      - syntax: cvt.rnd{.relu}{.satfinite}{.pzo}.dtype.atype d, a, b
        .rnd: rn rz
        .dtype.atype: f16x2.f32
        operands: &relaxedpair {<<: *relaxed, b: atype+|imm}
        needs: ptx7.0 sm_80
      - syntax: cvt.rnd{.relu}{.satfinite}{.pzo}.dtype.atype d, a, b
        .rnd: rn rz
        .dtype.atype: bf16x2.f32
        needs: ptx7.0 sm_80
      - syntax: cvt.rs{.relu}{.satfinite}.dtype.atype d, a, b, rbits
        .dtype.atype: f16x2.f32
        operands: *relaxedpair
      - syntax: cvt.rs{.relu}{.satfinite}.dtype.atype d, a, b, rbits
        .dtype.atype: bf16x2.f32
      - syntax: cvt.rna{.satfinite}.dtype.atype d, a
        .dtype.atype: tf32.f32
        operands: {a: atype|exactimm}
        needs: ptx7.0 sm_80
      - syntax: cvt.rnd{.satfinite}{.relu}{.pzo}.dtype.atype d, a
        .rnd: rn rz
        .dtype.atype: tf32.f32
        needs: ptx7.8 sm_90
        rules: [satfinite => ptx8.6 sm_100]
      # To and from 8, 6 and 4 bits
      - syntax: cvt.rnd.satfinite{.relu}{.pzo}{.scaled::n1::ue8m0}.dtype.atype d, a, b{, scaleFactor}
        .rnd: rn rz
        .dtype.atype: $minipairs.f32
        operands: &onescale {scaleFactor: only(b8) if scaled::n1::ue8m0}
      - syntax: cvt.rnd.satfinite{.relu}{.pzo}{.scaled::n1::ue8m0}.dtype.atype d, a{, scaleFactor}
        .rnd: rn rz
        .dtype.atype: $minipairs.f16x2|bf16x2
        operands: *onescale
        rules:
          - atype=bf16x2 => ptx9.1
          - atype=bf16x2 => $blackwell
          - dtype=e3m2x2|e2m3x2|e2m1x2 => ptx9.1
      - syntax: cvt.rs{.relu}.satfinite.dtype.atype d, a, rbits
        .dtype.atype: e4m3x4|e5m2x4|e3m2x4|e2m3x4|e2m1x4.f32
        operands: {a: "f32|imm[4]"}
      - syntax: cvt.rn{.relu}.dtype.atype d, a
        .dtype.atype: f16x2.$minipairs
      - syntax: cvt.rn{.relu}{.satfinite}{.scaled::n2::ue8m0}.dtype.atype d, a{, scaleFactor}
        .dtype.atype: bf16x2.$minipairs
        needs: ptx9.2
        rules: [dtype=bf16x2 => $blackwell]
      # Scale factors and fixed point
      - syntax: cvt.rnd{.satfinite}.dtype.atype d, a, b
        .rnd: rz rp
        .dtype.atype: ue8m0x2.f32
        needs: $blackwell
      - syntax: cvt.rnd{.satfinite}.dtype.atype d, a
        .rnd: rz rp
        .dtype.atype: ue8m0x2.bf16x2
        needs: $blackwell
      - syntax: cvt.rn.dtype.atype d, a
        .dtype.atype: bf16x2.ue8m0x2
        needs: $blackwell
      - syntax: cvt.rnd.satfinite{.relu}{.scaled::n2::ue8m0}.dtype.atype d, a, b{, scaleFactor}
        .rnd: rn rz
        .dtype.atype: s2f6x2.f32
        needs: &fixedpoint ptx9.1 sm_100a or ptx9.1 sm_103a or sm_107a or ptx9.1 sm_110a or ptx9.1 sm_101a or ptx9.1 sm_120a or ptx9.1 sm_121a
      - syntax: cvt.rnd.satfinite{.relu}{.scaled::n2::ue8m0}.dtype.atype d, a{, scaleFactor}
        .rnd: rn rz
        .dtype.atype: s2f6x2.bf16x2
        needs: *fixedpoint
      - syntax: cvt.rn{.satfinite}{.relu}{.scaled::n2::ue8m0}.dtype.atype d, a{, scaleFactor}
        .dtype.atype: bf16x2.s2f6x2
        needs: *fixedpoint
      - syntax: cvt.rnd{.satfinite}{.scaled::n1::ue8m0}.dtype.atype d, a, b{, scaleFactor}
        .dtype.atype: ue5m3x2.f32
        <<: &toscale {.rnd: rn rz rp, operands: *onescale, rules: [scaled::n1::ue8m0 => rnd!=rp]}
      - syntax: cvt.rnd{.satfinite}{.scaled::n1::ue8m0}.dtype.atype d, a{, scaleFactor}
        .dtype.atype: ue5m3x2.f16x2|bf16x2
        <<: *toscale
      - syntax: cvt.rn.dtype.atype d, a
        .dtype.atype: f16x2.ue5m3x2
      - syntax: cvt.rn{.satfinite}{.scaled::n2::ue8m0}.dtype.atype d, a{, scaleFactor}
        .dtype.atype: bf16x2.ue5m3x2
    rules:
      - *flushed
      - ftz => dtype=f32 or atype=f32
      - ftz atype=$allints => ptx1.5
      - ftz dtype=u64|s64|f64 => ptx1.5
      - dtype=f64 => $float64
      - atype=f64 => $float64
      - dtype=bf16 => ptx7.0 sm_80
      - satfinite dtype=$halves|tf32 => ptx8.1 sm_70
      - rnd=rs => ptx8.7 sm_100a or ptx8.7 sm_103a or sm_107a
      - dtype=e4m3x2|e5m2x2 => ptx7.8 sm_90 or ptx8.1 sm_89
      - atype=e4m3x2|e5m2x2 => ptx7.8 sm_90 or ptx8.1 sm_89
      - dtype=e3m2x2|e2m3x2|e2m1x2 => $blackwell
      - atype=e3m2x2|e2m3x2|e2m1x2 => $blackwell
      - dtype=ue5m3x2 => sm_107f
      - atype=ue5m3x2 => sm_107f
      - rnd=rz dtype=$minipairs|s2f6x2 => sm_107f
      - pzo => sm_107f
      - scaled::n1::ue8m0 => sm_107f

  cvt.pack:
    class: convert
    doc: Clamps two integers to a narrow type and packs them, below the low bits of c.
    ordered: s32 b32
    needs: ptx6.5 sm_72
    operands: {d: out u32+, a: s32+|imm, b: s32+|imm, c: b32+|imm}
    forms:
      - syntax: cvt.pack.sat.dtype.s32 d, a, b
        .dtype: u16 s16
      - syntax: cvt.pack.sat.dtype.s32.ctype d, a, b, c
        .dtype: u2 s2 u4 s4 u8 s8
        .ctype: b32
    rules:
      - dtype=u2|s2|u4|s4 => sm_75

  spcompress:
    class: convert
    go: SpCompress
    doc: Keeps two of each four elements of a vector, chosen as desc says, and gives their positions.
    ordered: b8 b16 b2 b4
    needs: sm_107a
    distinct: true
    sums: false
    operands: {compressed: "out b32[num]", dense: "b32[num*2]", desc: b32}
    .indexsize: b2 b4
    .num: x1 x2 x4 x8 x16 x32 x64
    forms:
      - syntax: &spcompress spcompress.type.indexsize.sp::2:4.num metadata, compressed, dense, desc
        .type: b8
        operands: {metadata: "out b32[num*indexsize/8]"}
      - syntax: *spcompress
        .type: b16
        operands: {metadata: "out b32[num*indexsize/16]"}

  spdecompress:
    class: convert
    go: SpDecompress
    doc: Spreads the elements of a compressed vector to the positions that its metadata gives, with zeros between.
    ordered: b8 b16 b2 b4
    needs: sm_107a
    distinct: true
    operands: {dense: "out b32[num*sparsity*type.bits/32]"}
    .type: b8 b16
    .indexsize: b2 b4
    .num: x1 x2 x4 x8 x16 x32 x64
    forms:
      - syntax: &spdecompress spdecompress.type.indexsize.sparsity.num dense, metadata, compressed
        .sparsity: sp::1:2 sp::1:4 sp::1:8 sp::1:16
        operands: {metadata: "b32[num*indexsize/32]", compressed: "b32[num*type.bits/32]"}
      - syntax: *spdecompress
        .sparsity: sp::2:4 sp::2:8 sp::2:16
        operands: {metadata: "b32[num*indexsize/16]", compressed: "b32[num*type.bits/16]"}
      - syntax: *spdecompress
        .type: b8
        .sparsity: sp::4:8 sp::4:16
        operands: {metadata: "b32[num*indexsize/8]", compressed: "b32[num*type.bits/8]"}
    rules:
      - indexsize=b2 => sparsity=sp::1:2|sp::1:4|sp::2:4
      # The result has from 1 to 128 registers.
      - type=b8 sparsity=sp::1:2 => num!=x1
      - type=b8 sparsity=sp::1:16|sp::2:16|sp::4:16 => num!=x64
      - type=b16 sparsity=sp::1:8|sp::2:8 => num!=x64
      - type=b16 sparsity=sp::1:16|sp::2:16 => num!=x32|x64

  cvta:
    class: convert
    doc: Makes a generic address from one in a state space, or with .to the reverse.
    needs: ptx2.0 sm_20
    leading: to
    operands: {d: out type, a: type|imm|var(space)}
    .space: &windows const global local $shareds param param::entry
    .type: u32 u64
    forms:
      - syntax: cvta.space.type d, a
        rules: &narrow [type=u32 => addresses32]
      - syntax: cvta.to.space.type d, a
        operands: {a: type|imm}
        rules: *narrow
    rules: &windowrules
      - space=const => ptx3.1
      - space=param => ptx7.7 sm_70
      - space=param::entry => ptx8.3 sm_70
      - &sharedcta space=shared::cta => ptx7.8 sm_30
      - &sharedcluster space=shared::cluster => ptx7.8 sm_90

  isspacep:
    class: convert
    doc: Tells whether a generic address lies in a state space.
    needs: ptx2.0 sm_20
    operands: {p: out pred, a: u64|u32|imm}
    forms:
      - syntax: isspacep.space p, a
        .space: *windows
    rules: *windowrules

  mapa:
    class: convert
    doc: Gives the address of the same shared location in the CTA of rank b.
    needs: ptx7.8 sm_90
    operands: {d: out type, a: type|imm, b: u32|imm}
    .type: u32 u64
    forms:
      - syntax: mapa.type d, a, b
      - syntax: mapa.shared::cluster.type d, a, b
        operands: {a: type|imm|var(shared)}

  getctarank:
    class: convert
    doc: Gives the rank of the CTA whose shared memory holds an address.
    needs: ptx7.8 sm_90
    operands: {d: out u32, a: type|imm}
    .type: u32 u64
    forms:
      - syntax: getctarank.type d, a
      - syntax: getctarank.shared::cluster.type d, a
        operands: {a: type|imm|var(shared)}

  # ---------------------------------------------------------------- Memory

  ld:
    class: memory
    doc: Loads a value or a vector from memory.
    effects: [reads space, orders if sem=volatile|relaxed|acquire]
    operands: &load {d: "out type+|_[vec]", a: addr, policy: u64|imm if L2::cache_hint}
    .space: const global local param param::entry param::func $shareds
    .cop: ca cg cs lu cv
    .scope: $scopes
    .l1: $evictions
    .l2: &l2 L2::evict_normal L2::evict_first L2::evict_last
    .prefetchsize: &prefetchsizes L2::64B L2::128B L2::256B
    .vec: v2 v4 v8
    .type: $stored
    forms:
      - syntax:
          - ld{.weak}{.space}{.cop}{.L2::cache_hint}{.prefetchsize}{.vec}.type d, [a]{.unified}{, policy}
          - ld{.weak}{.space}{.l1}{.l2}{.L2::cache_hint}{.prefetchsize}{.vec}.type d, [a]{.unified}{, policy}
          - ld.volatile{.space}{.prefetchsize}{.vec}.type d, [a]
      - syntax: ld.sem.scope{.space}{.l1}{.l2}{.L2::cache_hint}{.prefetchsize}{.vec}.type d, [a]{, policy}
        .sem: relaxed acquire
      - syntax: ld.mmio.relaxed.sys{.global}.type d, [a]
        needs: ptx8.2
      - syntax: ld.mmio.acquire.sys{.global}.type d, [a]
        needs: ptx9.3 sm_75
      - syntax: ld{.global}.type.proxy::readonly d, [a]
        .type: b8 $bits $allints f32 f64
        needs: ptx9.4 sm_90
    rules:
      - &generic space=none => ptx2.0 sm_20
      - *sharedcta
      - *sharedcluster
      - space=param::entry|param::func => ptx8.3
      - sem=weak|relaxed|acquire => ptx6.0 sm_70
      - sem=relaxed|acquire => space=none|global|$shareds
      - &volatile sem=volatile => ptx1.1 space=none|global|local|$shareds
      - &volatilelocal sem=volatile space=local => ptx9.1
      - &clusterscope scope=cluster => ptx7.8 sm_90
      - &cached cop => ptx2.0 sm_20
      - &evicted l1 => space=none|global ptx7.4 sm_70
      - &hinted L2::cache_hint => space=none|global ptx7.4 sm_80
      - prefetchsize => space=none|global ptx7.4 sm_75
      - &prefetch256 prefetchsize=L2::256B => sm_80
      - unified => space=none|global ptx8.0 sm_90
      - *double
      - *quadword
      - &quadscalar type=b128 => vec=none
      - &quadsys type=b128 scope=sys => ptx8.4
      - &v8 vec=v8 => type=$words space=none|global ptx8.8 sm_100
      - &v4 vec=v4 type=$doubles => space=none|global ptx8.8 sm_100
      - &wideonly l2 => vec=v8 or vec=v4 type=$doubles

  ld.global.nc:
    class: memory
    go: LdGlobalNC
    doc: Loads global data that stays unchanged during the kernel, through the read-only cache.
    leading: none
    needs: ptx3.1 sm_32
    effects: [reads global]
    operands: {<<: *load, a: addr(global)}
    .cop: ca cg cs
    .l1: $evictions
    .l2: *l2
    .prefetchsize: *prefetchsizes
    .vec: v2 v4 v8
    .type: $stored
    forms:
      - syntax:
          - ld.global{.cop}.nc{.L2::cache_hint}{.prefetchsize}{.vec}.type d, [a]{, policy}
          - ld.global.nc{.l1}{.l2}{.L2::cache_hint}{.prefetchsize}{.vec}.type d, [a]{, policy}
    rules:
      - l1 => ptx7.4 sm_70
      - L2::cache_hint => ptx7.4 sm_80
      - prefetchsize => ptx7.4 sm_75
      - *prefetch256
      - *quadword
      - *quadscalar
      - vec=v8 => type=$words ptx8.8 sm_100
      - vec=v4 type=$doubles => ptx8.8 sm_100
      - *wideonly

  ldu:
    class: memory
    doc: Loads read-only data from an address that the whole warp shares.
    needs: ptx2.0 sm_20
    effects: [reads global]
    operands: {d: "out type+|_[vec]", a: addr}
    forms:
      - syntax: ldu{.global}{.vec}.type d, [a]
        .vec: v2 v4
        .type: $stored
    rules: [*quadword, *quadscalar, vec=v4 => type!=$doubles]

  st:
    class: memory
    doc: Stores a value or a vector in memory.
    effects: [writes space, orders if sem=volatile|relaxed|release]
    operands: {a: addr, b: "type+|imm[vec]", policy: u64|imm if L2::cache_hint}
    .space: global local param param::func $shareds
    .cop: wb cg cs wt
    .scope: $scopes
    .l1: $evictions
    .l2: *l2
    .vec: v2 v4 v8
    .type: $stored
    forms:
      - syntax:
          - st{.weak}{.space}{.cop}{.L2::cache_hint}{.vec}.type [a], b{, policy}
          - st{.weak}{.space}{.l1}{.l2}{.L2::cache_hint}{.vec}.type [a], b{, policy}
          - st.volatile{.space}{.vec}.type [a], b
      - syntax: st.sem.scope{.space}{.l1}{.l2}{.L2::cache_hint}{.vec}.type [a], b{, policy}
        .sem: relaxed release
      - syntax: st.mmio.relaxed.sys{.global}.type [a], b
        needs: ptx8.2
      - syntax: st.mmio.release.sys{.global}.type [a], b
        needs: ptx9.3 sm_75
      - syntax:  # A store of 256 bits can leave elements out.
          - st{.weak}{.global}{.cop}{.L2::cache_hint}.vec.type [a], b{, policy}
          - st{.weak}{.global}{.l1}{.l2}{.L2::cache_hint}.vec.type [a], b{, policy}
          - st.volatile{.global}.vec.type [a], b
          - st.sem.scope{.global}{.l1}{.l2}{.L2::cache_hint}.vec.type [a], b{, policy}
        .sem: relaxed release
        .vec.type: v8.$words v4.$doubles
        operands: {b: "type+|imm|_[vec]"}
    rules:
      - *generic
      - *sharedcta
      - *sharedcluster
      - space=param => ptx2.0 sm_20
      - space=param::func => ptx8.3 sm_20
      - sem=weak|relaxed|release => ptx6.0 sm_70
      - sem=relaxed|release => space=none|global|$shareds
      - *volatile
      - *volatilelocal
      - *clusterscope
      - *cached
      - *evicted
      - *hinted
      - *double
      - *quadword
      - *quadscalar
      - *quadsys
      - *v8
      - *v4
      - *wideonly

  st.async:
    class: memory
    doc: Starts a store to another CTA's shared memory that signals an mbarrier, or a releasing store to global memory.
    sums: false
    needs: ptx8.1 sm_90
    effects: [writes space, orders]
    operands: {a: addr, b: type|imm, mbar: addr}
    .completion: mbarrier::complete_tx::bytes
    forms:
      - syntax:
          - st.async{.weak}{.shared::cluster}.completion{.vec}.type [a], b, [mbar]
          - st.async.cluster{.shared::cluster}.completion{.vec}.type [a], b, [mbar]
        .vec: v2 v4
        .type: $words $doubles
        operands: {b: "type|imm[vec]"}
        rules: [vec=v4 => type=$words]
      - syntax:
          - st.async{.weak}{.shared::cluster}.completion.type=b128 [a], b, [mbar]
          - st.async.cluster{.shared::cluster}.completion.type=b128 [a], b, [mbar]
        needs: ptx9.2
      - syntax: st.async{.mmio}.release.scope{.global}.type [a], b
        .scope: gpu sys
        .type: b8 $bits $allints f32 f64
        needs: ptx8.7 sm_100
        rules: [mmio => scope=sys]

  st.bulk:
    class: memory
    doc: Fills size bytes of shared memory with zeros.
    needs: ptx8.6 sm_100
    effects: [writes shared]
    operands: {a: addr, size: u64|imm(0..16777216/8), value: imm(0) default 0}
    forms:
      - syntax: st.bulk{.weak} [a], size, value
      - syntax: st.bulk{.weak}.shared::cta [a], size, value
        operands: {a: addr|var(none)}
      - syntax: st.bulk{.weak} [a], size, value
        operands: {size: u32}
        needs: ptx9.0
      - syntax: st.bulk{.weak}.shared::cta [a], size, value
        operands: {a: addr|var(none), size: u32}
        needs: ptx9.0

  atom:
    class: memory
    doc: Updates a memory location in one indivisible step, and gives its old value.
    needs: ptx1.1 sm_11
    effects: &update [reads space, writes space, orders]
    operands: {d: out type|_, a: "addr|var(global,shared)", b: type|imm, c: type|imm, policy: u64|imm if L2::cache_hint}
    .sem: relaxed acquire release acq_rel
    .scope: $scopes
    .space: global $shareds
    forms:
      - syntax: atom{.sem}{.scope}{.space}.op{.L2::cache_hint}.type d, [a], b{, policy}
        .op.type: and|or|xor.b32|b64 exch.b32|b64|b128 add.u32|s32|u64|f32|f64 inc|dec.u32 min|max.u32|s32|u64|s64
      - syntax: atom{.sem}{.scope}{.space}.cas.type d, [a], b, c
        .type: $bits b128
      - syntax: atom{.sem}{.scope}{.space}.add.noftz{.L2::cache_hint}.type d, [a], b{, policy}
        .type: $halves f32
      - syntax: atom{.sem}{.scope}{.global}.add{.noftz}{.L2::cache_hint}.vec.f32 d, [a], b{, policy}
        .vec: v2 v4
        operands: &atomvec {d: "out type|_[vec]", a: addr|var(global), b: "type|imm[vec]"}
      - syntax: atom{.sem}{.scope}{.global}.op.noftz{.L2::cache_hint}.vec.type d, [a], b{, policy}
        .op: add min max
        .vec.type: &halfvectors v2|v4|v8.f16|bf16 v2|v4.f16x2|bf16x2
        operands: *atomvec
    rules:
      - *generic
      - *sharedcta
      - *sharedcluster
      - *clusterscope
      - *hinted
      - &atomshared space=shared => ptx1.2 sm_12
      - &atomscope scope => ptx5.0 sm_60
      - &atomsem sem => ptx6.0 sm_70
      - &atomvector vec => ptx8.1 sm_90
      - &atom64 type=b64|u64|s64 => ptx1.2 sm_12
      - &atom64shared type=b64|u64|s64 space=shared => ptx2.0 sm_20
      - &atom64logic type=b64|u64|s64 op=and|or|xor|min|max => ptx3.1 sm_32
      - &atomf32 type=f32 => ptx2.0 sm_20
      - &unflushed noftz type=f32 => ptx9.4 sm_90
      - &atomf64 type=f64 => ptx5.0 sm_60
      - &atomf16x2 type=f16x2 => ptx6.2 sm_60
      - type=f16|b16 => ptx6.3 sm_70
      - *bfloat
      - type=b128 => ptx8.3 sm_90
      - *quadsys

  red:
    class: memory
    doc: Updates a memory location in one indivisible step, without giving its old value.
    needs: ptx1.2 sm_11
    effects: *update
    operands: {a: "addr|var(global,shared)", b: type|imm, policy: u64|imm if L2::cache_hint}
    .sem: relaxed release
    .scope: $scopes
    .space: global $shareds
    forms:
      - syntax: red{.sem}{.scope}{.space}.op{.L2::cache_hint}.type [a], b{, policy}
        .op.type: and|or|xor.b32|b64 add.u32|s32|u64|f32|f64 inc|dec.u32 min|max.u32|s32|u64|s64
      - syntax: red{.sem}{.scope}{.space}.add.noftz{.L2::cache_hint}.type [a], b{, policy}
        .type: $halves f32
      - syntax: red{.sem}{.scope}{.global}.add{.noftz}{.L2::cache_hint}.vec.f32 [a], b{, policy}
        .vec: v2 v4
        operands: &redvec {a: addr|var(global), b: "type|imm[vec]"}
      - syntax: red{.sem}{.scope}{.global}.op.noftz{.L2::cache_hint}.vec.type [a], b{, policy}
        .op: add min max
        .vec.type: *halfvectors
        operands: *redvec
    rules:
      - *generic
      - *sharedcta
      - *sharedcluster
      - *clusterscope
      - *hinted
      - *atomshared
      - *atomscope
      - *atomsem
      - *atomvector
      - *atom64
      - *atom64shared
      - *atom64logic
      - *atomf32
      - *unflushed
      - *atomf64
      - *atomf16x2
      - type=f16 => ptx6.3 sm_70
      - *bfloat

  red.async:
    class: memory
    doc: Starts an update of another CTA's shared memory that signals an mbarrier, or a releasing add to global memory.
    sums: false
    needs: ptx8.1 sm_90
    effects: *update
    operands: {a: addr, b: type|imm, mbar: addr}
    forms:
      - syntax: red.async.relaxed.cluster{.shared::cluster}.completion.op.type [a], b, [mbar]
        .completion: mbarrier::complete_tx::bytes
        .op.type: &remoteops inc|dec.u32 min|max.u32|s32 and|or|xor.b32 add.u32|s32|u64
      - syntax: red.async{.mmio}.release.scope{.global}.add.type [a], b
        .scope: gpu sys
        .type: u32 s32 u64 s64
        needs: ptx8.7 sm_100
        rules: [mmio => scope=sys]

  multimem.ld_reduce:
    class: memory
    doc: Loads every copy behind a multimem address and combines them.
    needs: ptx8.1 sm_90
    effects: [reads global, orders]
    operands: {d: "out type[vec]", a: addr}
    .sem: relaxed acquire
    .scope: $scopes
    forms:
      - syntax:
          - multimem.ld_reduce{.weak}{.global}.op.type d, [a]
          - multimem.ld_reduce.sem.scope{.global}.op.type d, [a]
        .op.type: add.u32|s32|u64 and|or|xor.b32|b64 min|max.u32|s32|u64|s64
        operands: {d: out type}
      - syntax:
          - multimem.ld_reduce{.weak}{.global}.op{.acc}{.vec}.type d, [a]
          - multimem.ld_reduce.sem.scope{.global}.op{.acc}{.vec}.type d, [a]
        .op: add min max
        .acc: acc::f32 acc::f16
        .vec: v2 v4 v8
        .type: $halves f32 f64 $fp8s
        rules:
          - type=f32|f64 => op=add
          - acc => op=add
          - acc=acc::f32 => type=$halves ptx8.2
          - acc=acc::f16 => type=$fp8s
    rules: &multimemsizes  # An access is 32, 64 or 128 bits.
      - type=e4m3|e5m2 => vec=v4|v8
      - type=f16|bf16|e4m3x2|e5m2x2 => vec
      - type=f32|f16x2|bf16x2|e4m3x4|e5m2x4 => vec!=v8
      - type=f64 => vec=none
      - type=$fp8s => sm_100a or sm_100f or sm_110f or sm_101f or sm_120a or sm_121a

  multimem.st:
    class: memory
    doc: Stores a value in every copy behind a multimem address.
    needs: ptx8.1 sm_90
    effects: [writes global, orders]
    operands: {a: addr, b: "type|exactimm[vec]"}
    .sem: relaxed release
    .scope: $scopes
    forms:
      - syntax:
          - multimem.st{.weak}{.global}.type [a], b
          - multimem.st.sem.scope{.global}.type [a], b
        .type: $words $doubles f16x2 bf16x2 e4m3x4 e5m2x4
        operands: {b: type|imm}
      - syntax:
          - multimem.st{.weak}{.global}.vec.type [a], b
          - multimem.st.sem.scope{.global}.vec.type [a], b
        .vec: v2 v4 v8
        .type: f32 $halves $fp8s
    rules: *multimemsizes

  multimem.red:
    class: memory
    doc: Updates every copy behind a multimem address.
    needs: ptx8.1 sm_90
    effects: [reads global, writes global, orders]
    operands: {a: addr, b: "type|exactimm[vec]"}
    .sem: relaxed release
    .scope: $scopes
    forms:
      - syntax: multimem.red{.sem.scope}{.global}.op.type [a], b
        .op.type: add.u32|s32|u64|f32|f64|f16x2|bf16x2 and|or|xor.b32|b64 min|max.u32|s32|u64|s64
        operands: {b: type|imm}
      - syntax: multimem.red{.sem.scope}{.global}.add.vec.type [a], b
        .vec.type: v2|v4|v8.f16|bf16 v2|v4.f32|f16x2|bf16x2

  multimem.st.async:
    class: memory
    doc: Starts a releasing store to every copy behind a multimem address.
    <<: &multimemasync
      sums: false
      needs: ptx9.3 sm_100
      operands: {a: addr, b: type|exactimm}
      .scope: gpu sys
    effects: [writes global, orders]
    forms:
      - syntax: multimem.st.async.release.scope{.global}.type [a], b
        .type: b8 $bits $allints f32 f64

  multimem.red.async:
    class: memory
    doc: Starts a releasing add to every copy behind a multimem address.
    <<: *multimemasync
    effects: [reads global, writes global, orders]
    forms:
      - syntax: multimem.red.async.release.scope{.global}.add.type [a], b
        .type: u32 s32 u64

  prefetch:
    class: memory
    doc: Brings the line at an address, or a tensor map, into a cache.
    needs: ptx2.0 sm_20
    effects: [reads space]
    operands: {a: addr}
    .cachelevel: L1 L2
    forms:
      - syntax: prefetch{.global}.cachelevel [a]
        operands: {a: addr|var(global)}
      - syntax: prefetch.local.cachelevel [a]
        operands: {a: addr|var(local)}
      - syntax: prefetch.global.l2 [a]
        .l2: L2::evict_last L2::evict_normal
        needs: ptx7.4 sm_80
      - syntax: prefetch{.const}.tensormap [a]
      - syntax: prefetch.param.tensormap [a]
        operands: {a: addr(param::entry)}
      - syntax: prefetch{.global}.L1::32B.valid_addr [a]
        operands: {a: addr|var(global)}
        needs: ptx9.4 sm_90
    rules: [tensormap => ptx8.0 sm_90]

  prefetchu:
    class: memory
    doc: Brings the line at a generic address into the uniform cache.
    needs: ptx2.0 sm_20
    effects: [reads memory]
    operands: {a: addr|var(global)}
    forms:
      - syntax: prefetchu.L1 [a]

  applypriority:
    class: memory
    doc: Sets 128 bytes in the L2 cache back to normal priority.
    needs: ptx7.4 sm_80
    effects: [reads global]
    operands: &line {a: addr|var(global), size: imm(128) default 128}
    forms:
      - syntax: applypriority{.global}.L2::evict_normal [a], size

  discard:
    class: memory
    doc: Lets the L2 cache drop 128 bytes without writing them back.
    needs: ptx7.4 sm_80
    effects: [writes global]
    operands: *line
    forms:
      - syntax: discard{.global}.L2 [a], size

  createpolicy:
    class: memory
    doc: Makes the eviction policy that an access with a cache hint takes.
    sums: false
    leading: range fractional cvt
    needs: ptx7.4 sm_80
    operands: {d: out u64, a: addr, primarySize: u32|imm, totalSize: u32|imm, fraction: f32|imm, property: u64|imm, endpoint: u32, offset: u64}
    .l2: L2::evict_last L2::evict_normal L2::evict_first L2::evict_unchanged
    .secondary: L2::evict_first L2::evict_unchanged
    forms:
      - syntax:
          - createpolicy.range{.global}.l2{.secondary}.b64 d, [a], primarySize, totalSize
          - createpolicy.fractional.l2{.secondary}.b64 d{, fraction}
          - createpolicy.cvt.L2.b64 d, property
      - syntax: createpolicy.range.fabric.l2{.secondary}.b64 d, [endpoint, offset], primarySize, totalSize
        needs: ptx9.4 sm_100

  stacksave:
    class: memory
    doc: Reads the stack pointer.
    <<: &stack
      needs: ptx7.3 sm_52
      effects: [reads local, writes local]
      .type: u32 u64
    operands: {d: out type}
    forms:
      - syntax: stacksave.type d

  stackrestore:
    class: memory
    doc: Sets the stack pointer back to a saved value.
    sums: false
    <<: *stack
    operands: {a: type}
    forms:
      - syntax: stackrestore.type a

  alloca:
    class: memory
    doc: Takes size bytes from the stack and gives their local address.
    <<: *stack
    operands:
      d: out type
      size: type|imm
      align: imm(1,2,4,8,16,32,64,128,256,512,1024,2048,4096,8192,16384,32768,65536,131072,262144,524288,1048576,2097152,4194304,8388608)
    forms:
      - syntax: alloca.type d, size{, align}

  # ---------------------------------------------------------------- Asynchronous copies

  cp.async:
    class: copy
    doc: Starts a copy of 4, 8 or 16 bytes from global to shared memory.
    needs: ptx7.0 sm_80
    effects: [reads global, writes shared, async copy]
    operands:
      dst: addr(shared)
      src: addr(global)
      size: imm(4,8,16)
      ignoreSrc: pred
      policy: u64|imm if L2::cache_hint
    .space: shared shared::cta
    .prefetchsize: *prefetchsizes
    forms:
      - syntax: &cpasync cp.async.cop.space.global{.L2::cache_hint}{.prefetchsize} [dst], [src], size{, srcSize}{, policy}
        .cop: ca cg
        operands: {size: imm(16), srcSize: u32|imm(0..16)}
      - {syntax: *cpasync, .cop: ca, operands: {size: imm(8), srcSize: u32|imm(0..8)}}
      - {syntax: *cpasync, .cop: ca, operands: {size: imm(4), srcSize: u32|imm(0..4)}}
      - syntax: &cpasyncignore cp.async.cop.space.global{.L2::cache_hint}{.prefetchsize} [dst], [src], size, {!}ignoreSrc{, policy}
        .cop: ca
      - {syntax: *cpasyncignore, .cop: cg, operands: {size: imm(16)}}
    rules:
      - *sharedcta
      - L2::cache_hint => ptx7.4
      - prefetchsize => ptx7.4
      - ignoreSrc => ptx7.5

  cp.async.commit_group:
    class: copy
    doc: Closes a group of the thread's cp.async copies.
    needs: ptx7.0 sm_80
    effects: [waits copy]
    forms:
      - syntax: cp.async.commit_group

  cp.async.wait_group:
    class: copy
    doc: Waits until at most n of the thread's newest groups of cp.async copies are unfinished.
    needs: ptx7.0 sm_80
    effects: [waits copy, orders]
    operands: {n: int}
    forms:
      - syntax: cp.async.wait_group n

  cp.async.wait_all:
    class: copy
    doc: Waits for all of the thread's cp.async copies.
    needs: ptx7.0 sm_80
    effects: [waits copy, orders]
    forms:
      - syntax: cp.async.wait_all

  cp.async.mbarrier.arrive:
    class: copy
    doc: Arrives at an mbarrier once the thread's earlier cp.async copies finish.
    needs: ptx7.0 sm_80
    effects: [waits copy, writes shared, orders]
    operands: {mbar: addr|u32}  # cuda::ptx gives a shared address in 32 bits without .shared
    forms:
      - syntax: cp.async.mbarrier.arrive{.noinc}{.space}.b64 [mbar]
        .space: shared shared::cta
    rules: [*sharedcta]

  cp.async.bulk:
    class: copy
    doc: Starts a copy of a run of bytes to or from shared memory.
    needs: ptx8.0 sm_90
    effects: [reads sspace, writes dspace, async bulk]
    operands: &bulk
      dst: addr(dspace)
      src: addr(sspace)
      size: u32|$bulksize
      ignoreLeft: u32|imm(0..15) if ignore_oob
      ignoreRight: u32|imm(0..15) if ignore_oob
      mbar: addr(shared)
      ctaMask: u16|imm(0..65535)
      ctaMask32: u32|$mask32 if multicast::cluster::32b
      policy: u64|imm if L2::cache_hint
      byteMask: u16|imm if cp_mask
    .scope: $scopes
    .report: $reports
    forms:
      - syntax:
          - cp.async.bulk{.weak}.dspace.sspace.completion{.report}{.L2::cache_hint}{.ignore_oob} [dst], [src], size{, ignoreLeft, ignoreRight}, [mbar]{, policy}
          - cp.async.bulk.relaxed.scope.dspace.sspace.completion{.report}{.L2::cache_hint}{.ignore_oob}.b128 [dst], [src], size{, ignoreLeft, ignoreRight}, [mbar]{, policy}
        .dspace.sspace.completion: &tocta shared::cta.global.mbarrier::complete_tx::bytes
        needs: ptx8.6
        rules: [ignore_oob => ptx9.2 report=none|mbarrier::report::disabled]
      - syntax:
          - cp.async.bulk{.weak}.dspace.sspace.completion{.report}{.multicast::cluster}{.multicast::cluster::16b}{.multicast::cluster::32b}{.L2::cache_hint} [dst], [src], size, [mbar]{, ctaMask}{, ctaMask32}{, policy}
          - cp.async.bulk.relaxed.scope.dspace.sspace.completion{.report}{.multicast::cluster}{.multicast::cluster::16b}{.multicast::cluster::32b}{.L2::cache_hint}.b128 [dst], [src], size, [mbar]{, ctaMask}{, ctaMask32}{, policy}
        .dspace.sspace.completion: &tocluster shared::cluster.global.mbarrier::complete_tx::bytes
      - syntax:
          - cp.async.bulk{.weak}.dspace.sspace.completion [dst], [src], size, [mbar]
          - cp.async.bulk.relaxed.scope.dspace.sspace.completion.b128 [dst], [src], size, [mbar]
        .scope: cta cluster
        .dspace.sspace.completion: &topeer shared::cluster.shared::cta.mbarrier::complete_tx::bytes
      - syntax:
          - cp.async.bulk{.weak}.dspace.sspace.completion{.L2::cache_hint}{.cp_mask} [dst], [src], size{, policy}{, byteMask}
          - cp.async.bulk.relaxed.scope.dspace.sspace.completion{.L2::cache_hint}{.cp_mask}.b128 [dst], [src], size{, policy}{, byteMask}
        .dspace.sspace.completion: &toglobal global.shared::cta.bulk_group
        rules: [cp_mask => ptx8.6 sm_100]
    rules:
      - &bulksem sem => ptx9.3
      - &bulkscope scope => sm_90a or sm_100f or sm_110f or sm_101f
      - &reported report => sm_107f
      - &masked ctaMask => multicast::cluster or multicast::cluster::16b
      - &mask multicast::cluster => ctaMask !multicast::cluster::16b !multicast::cluster::32b
      - &mask16 multicast::cluster::16b => ctaMask !multicast::cluster::32b ptx9.4
      - &mask32 multicast::cluster::32b => sm_107f

  cp.reduce.async.bulk:
    class: copy
    doc: Starts to combine an array in shared memory into another array, element by element.
    needs: ptx8.0 sm_90
    effects: [reads shared, reads dspace, writes dspace, async bulk]
    operands: {dst: addr(dspace), src: addr(sspace), size: u32|$bulksize, mbar: addr(shared), policy: u64|imm if L2::cache_hint}
    .scope: $scopes
    forms:
      - syntax: cp.reduce.async.bulk{.relaxed.scope}.dspace.sspace.completion.op.type [dst], [src], size, [mbar]
        .dspace.sspace.completion: *topeer
        .scope: cta cluster
        .op.type: *remoteops
      - syntax: cp.reduce.async.bulk{.relaxed.scope}.dspace.sspace.completion{.L2::cache_hint}.op.type [dst], [src], size{, policy}
        .dspace.sspace.completion: *toglobal
        .op.type: &bulkops add.u32|s32|u64|f32|f64 min|max.u32|s32|u64|s64|f16|bf16 inc|dec.u32 and|or|xor.b32|b64
      - syntax: cp.reduce.async.bulk{.relaxed.scope}.dspace.sspace.completion{.L2::cache_hint}.add.noftz.type [dst], [src], size{, policy}
        .dspace.sspace.completion: *toglobal
        .type: f16 bf16 f32
    rules: &bulkreduce [scope => ptx9.3, noftz type=f32 => ptx9.4]

  cp.async.bulk.prefetch:
    class: copy
    doc: Starts to bring a run of global bytes into the L2 cache.
    needs: ptx8.0 sm_90
    effects: [reads global, async bulk]
    operands: {src: addr(global), size: u32|$bulksize, policy: u64|imm if L2::cache_hint}
    forms:
      - syntax: cp.async.bulk.prefetch.L2.global{.L2::cache_hint} [src], size{, policy}
      - syntax: cp.async.bulk.prefetch.L2.global.L2::evict_last [src], size
        needs: sm_107f

  applypriority.async.bulk:
    class: copy
    doc: Starts to set a run of global bytes in the L2 cache back to normal priority.
    needs: sm_107f
    effects: [reads global, async bulk]
    operands: {a: addr, size: u32|$bulksize}
    forms:
      - syntax: applypriority.async.bulk{.global}.bulk_group.L2::evict_normal [a], size

  multimem.cp.async.bulk:
    class: copy
    doc: Starts a copy from shared memory to every copy behind a multimem address.
    ordered: global shared::cta
    needs: ptx9.1 sm_90
    effects: [reads shared, writes global, async bulk]
    operands: {dst: addr(global), src: addr(shared), size: u32|$bulksize, byteMask: u16|imm if cp_mask}
    forms:
      - syntax:
          - multimem.cp.async.bulk{.weak}.global.shared::cta.bulk_group{.cp_mask} [dst], [src], size{, byteMask}
          - multimem.cp.async.bulk.relaxed.scope.global.shared::cta.bulk_group{.cp_mask}.b128 [dst], [src], size{, byteMask}
        .scope: $scopes
    rules:
      - *bulksem
      - *bulkscope
      - cp_mask => sm_100

  multimem.cp.reduce.async.bulk:
    class: copy
    doc: Starts to combine an array in shared memory into every copy behind a multimem address.
    ordered: global shared::cta
    needs: ptx9.1 sm_90
    effects: &reduceglobal [reads shared, reads global, writes global, async bulk]
    operands: {dst: addr(global), src: addr(shared), size: u32|$bulksize}
    .scope: $scopes
    forms:
      - syntax: multimem.cp.reduce.async.bulk{.relaxed.scope}.global.shared::cta.bulk_group.op.type [dst], [src], size
        .op.type: *bulkops
      - syntax: multimem.cp.reduce.async.bulk{.relaxed.scope}.global.shared::cta.bulk_group.add.noftz.type [dst], [src], size
        .type: f16 bf16 f32
    rules: *bulkreduce

  cp.async.bulk.tensor:
    class: copy
    doc: Starts a copy of a tile between shared memory and the tensor that a tensor map describes.
    needs: ptx8.0 sm_90
    effects: [reads sspace, writes dspace, async bulk]
    operands:
      <<: &tensor
        <<: &overridden
          tensorMap: addr|var(global)
          sizes: only(b8)|only(b16)[dim]
          strides: b32[dim-1] if override=override::global_dim_stride
          upperStrides: u16
          coords: s32|imm[dim]
        base: u64 if override::global_address
      dst: addr(dspace)
      src: addr(sspace)
      mbar: addr(shared)
      im2col: u16|imm[dim-2]
      ctaMask: u16|imm(0..65535)
      ctaMask32: u32|$mask32 if multicast::cluster::32b
      policy: u64|imm if L2::cache_hint
    .dim: &dims 1d 2d 3d 4d 5d
    .ctagroup: &ctagroups cta_group::1 cta_group::2
    .report: $reports
    forms:
      - syntax: cp.async.bulk.tensor.dim.dspace.sspace{.tile}.completion{.report}{.multicast::cluster}{.multicast::cluster::16b}{.multicast::cluster::32b}{.ctagroup}{.L2::cache_hint}{.override::global_address} [dst], [tensorMap{, base}, coords], [mbar]{, ctaMask}{, ctaMask32}{, policy}
        .dspace.sspace.completion: &toshared shared::cta|shared::cluster.global.mbarrier::complete_tx::bytes
      - syntax: cp.async.bulk.tensor.dim.dspace.sspace{.tile}.completion{.report}{.multicast::cluster::32b}{.ctagroup}{.L2::cache_hint}.override::global_address.override [dst], [tensorMap, base, sizes{, strides, upperStrides}, coords], [mbar]{, ctaMask32}{, policy}
        .dspace.sspace.completion: *toshared
        <<: &resized
          .override.dim: override::global_dim.1d override::global_dim_stride.2d|3d|4d|5d
          operands: {coords: "s32|imm(0)[dim]"}
      - syntax: cp.async.bulk.tensor.dim.dspace.sspace.tile::gather4.completion{.report}{.multicast::cluster}{.multicast::cluster::16b}{.multicast::cluster::32b}{.ctagroup}{.L2::cache_hint}{.override::global_address} [dst], [tensorMap{, base}, coords], [mbar]{, ctaMask}{, ctaMask32}{, policy}
        .dspace.sspace.completion: *toshared
        <<: &fourrows {.dim: 2d, operands: {coords: "s32|imm[5]"}}
      - syntax: &im2col cp.async.bulk.tensor.dim.dspace.sspace.loadmode.completion{.report}{.multicast::cluster}{.multicast::cluster::16b}{.multicast::cluster::32b}{.ctagroup}{.L2::cache_hint}{.override::global_address} [dst], [tensorMap{, base}, coords], [mbar], im2col{, ctaMask}{, ctaMask32}{, policy}
        .dspace.sspace.completion: *toshared
        <<: &columns {.dim: 3d 4d 5d, .loadmode: im2col}
      - syntax: *im2col
        .dspace.sspace.completion: *toshared
        <<: &widecolumns {.dim: 3d 4d 5d, .loadmode: im2col::w im2col::w::128, operands: {im2col: "u16|imm[2]"}}
      - syntax: cp.async.bulk.tensor.dim.dspace.sspace{.loadmode}.completion{.L2::cache_hint}{.override::global_address} [tensorMap{, base}, coords], [src]{, policy}
        .dspace.sspace.completion: *toglobal
        .loadmode: &storemodes tile im2col_no_offs im2col_no_offs::w
        rules:
          - &nooffsets loadmode=im2col_no_offs|im2col_no_offs::w => dim=3d|4d|5d
          - &widenooffsets loadmode=im2col_no_offs::w => sm_107f
      - syntax: cp.async.bulk.tensor.dim.dspace.sspace{.tile}.completion{.L2::cache_hint}.override::global_address.override [tensorMap, base, sizes{, strides, upperStrides}, coords], [src]{, policy}
        .dspace.sspace.completion: *toglobal
        <<: *resized
      - syntax: cp.async.bulk.tensor.dim.dspace.sspace.tile::scatter4.completion{.L2::cache_hint}{.override::global_address} [tensorMap{, base}, coords], [src]{, policy}
        .dspace.sspace.completion: *toglobal
        <<: *fourrows
    rules:
      - dspace=shared::cta => ptx8.6
      - *reported
      - *masked
      - *mask
      - *mask16
      - *mask32
      - ctaMask => dspace=shared::cluster
      - ctaMask32 => dspace=shared::cluster
      - &rebased override::global_address => sm_107f
      - ctagroup => $tmem
      - loadmode=tile::gather4|im2col::w => ptx8.6 sm_100
      - loadmode=tile::gather4|im2col::w dspace=shared::cluster => $tmem
      - loadmode=tile::scatter4|im2col::w::128 => $tmem

  cp.reduce.async.bulk.tensor:
    class: copy
    doc: Starts to combine a tile in shared memory into the tensor that a tensor map describes.
    ordered: global shared::cta
    needs: ptx8.0 sm_90
    effects: *reduceglobal
    operands: {<<: *tensor, src: addr(shared), policy: u64|imm if L2::cache_hint}
    forms:
      - syntax: cp.reduce.async.bulk.tensor.dim.global.shared::cta.op{.loadmode}.bulk_group{.L2::cache_hint}{.override::global_address} [tensorMap{, base}, coords], [src]{, policy}
        .dim: *dims
        .op: add min max inc dec and or xor
        .loadmode: *storemodes
      - syntax: cp.reduce.async.bulk.tensor.dim.global.shared::cta.op{.tile}.bulk_group{.L2::cache_hint}.override::global_address.override [tensorMap, base, sizes{, strides, upperStrides}, coords], [src]{, policy}
        .op: add min max inc dec and or xor
        <<: *resized
    rules: [*nooffsets, *widenooffsets, *rebased]

  cp.async.bulk.prefetch.tensor:
    class: copy
    doc: Starts to bring a tile of a tensor into the L2 cache.
    needs: ptx8.0 sm_90
    effects: [reads global, async bulk]
    operands: {<<: *tensor, im2col: "u16|imm[dim-2]", policy: u64|imm if L2::cache_hint}
    forms:
      - syntax: cp.async.bulk.prefetch.tensor.dim.L2.global{.tile}{.L2::cache_hint}{.L2::evict_last}{.override::global_address} [tensorMap{, base}, coords]{, policy}
        .dim: *dims
      - syntax: cp.async.bulk.prefetch.tensor.dim.L2.global{.tile}{.L2::cache_hint}{.L2::evict_last}.override::global_address.override [tensorMap, base, sizes{, strides, upperStrides}, coords]{, policy}
        <<: *resized
      - syntax: cp.async.bulk.prefetch.tensor.dim.L2.global.tile::gather4{.L2::cache_hint}{.L2::evict_last}{.override::global_address} [tensorMap{, base}, coords]{, policy}
        <<: *fourrows
      - syntax: &prefetchim2col cp.async.bulk.prefetch.tensor.dim.L2.global.loadmode{.L2::cache_hint}{.L2::evict_last}{.override::global_address} [tensorMap{, base}, coords], im2col{, policy}
        <<: *columns
      - syntax: *prefetchim2col
        <<: *widecolumns
    rules:
      - loadmode=tile::gather4|im2col::w|im2col::w::128 => $tmem
      - l2 => !L2::cache_hint sm_107f
      - *rebased

  applypriority.async.bulk.tensor:
    class: copy
    doc: Starts to set a tile of a tensor in the L2 cache back to normal priority.
    needs: sm_107f
    effects: [reads global, async bulk]
    operands: {<<: *tensor, im2col: "u16|imm[dim-2]"}
    forms:
      - syntax: applypriority.async.bulk.tensor.dim{.global}.bulk_group{.tile}.L2::evict_normal{.override::global_address} [tensorMap{, base}, coords]
        .dim: *dims
      - syntax: applypriority.async.bulk.tensor.dim{.global}.bulk_group{.tile}.L2::evict_normal.override::global_address.override [tensorMap, base, sizes{, strides, upperStrides}, coords]
        <<: *resized
      - syntax: applypriority.async.bulk.tensor.dim{.global}.bulk_group.tile::gather4.L2::evict_normal{.override::global_address} [tensorMap{, base}, coords]
        <<: *fourrows
      - syntax: &priorityim2col applypriority.async.bulk.tensor.dim{.global}.bulk_group.loadmode.L2::evict_normal{.override::global_address} [tensorMap{, base}, coords], im2col
        <<: *columns
      - syntax: *priorityim2col
        <<: *widecolumns

  cp.async.bulk.commit_group:
    class: copy
    doc: Closes a group of the thread's bulk copies.
    needs: ptx8.0 sm_90
    effects: [waits bulk]
    forms:
      - syntax: cp.async.bulk.commit_group

  cp.async.bulk.wait_group:
    class: copy
    doc: Waits until at most n of the thread's newest groups of bulk copies are unfinished, or with .read still reading.
    needs: ptx8.0 sm_90
    effects: [waits bulk, orders]
    operands: {n: int}
    forms:
      - syntax: cp.async.bulk.wait_group{.read} n
      - syntax: cp.async.bulk.wait_group.sync_restrict::proxy::async n
        needs: ptx9.5

  tensormap.replace:
    class: copy
    doc: Changes one field of a tensor map.
    needs: ptx8.3 sm_90a or $blackwell
    effects: [reads space, writes space]
    operands: {a: addr, ord: imm(0..4), value: type|imm}
    .space: global shared::cta
    forms:
      - syntax: &replace tensormap.replace.tile.field{.space}.b1024.type [a], value
        .field.type: global_address.b64 rank.b32
      - syntax: tensormap.replace.tile.field{.space}.b1024.type [a], ord, value
        .field.type: box_dim|global_dim|element_stride.b32
        operands: {value: u32|imm}
      - syntax: tensormap.replace.tile.field{.space}.b1024.type [a], ord, value
        .field.type: global_stride.b64
      - {syntax: *replace, .field.type: elemtype.b32, operands: {value: imm(0..12)}}
      - {syntax: *replace, .field.type: elemtype.b32, operands: {value: imm(13..15)}, needs: ptx8.7, rules: [field => $blackwell]}
      - {syntax: *replace, .field.type: interleave_layout.b32, operands: {value: imm(0..2)}}
      - {syntax: *replace, .field.type: swizzle_mode.b32, operands: {value: imm(0..3)}}
      - {syntax: *replace, .field.type: swizzle_mode.b32, operands: {value: imm(4)}, needs: ptx8.8 sm_103a or sm_107a}
      - {syntax: *replace, .field.type: swizzle_atomicity.b32, operands: {value: imm(0..3)}, needs: $blackwell}
      - {syntax: *replace, .field.type: fill_mode.b32, operands: {value: imm(0..1)}}
      - syntax: tensormap.replace.tile.field.allocclass{.space}.b1024.type [a], value
        .field.type: global_address.b64
        .allocclass: alloc_small alloc_large alloc_same
        needs: ptx9.5

  tensormap.query.alloc_class_large:
    class: copy
    doc: Tells whether a tensor map has the allocation class that .alloc_large sets.
    needs: ptx9.5 sm_90a or ptx9.5 sm_100f or ptx9.5 sm_110f or ptx9.5 sm_101f or ptx9.5 sm_120f
    effects: [reads space]
    operands: {p: out pred, a: addr|only(b64)|only(u64)|only(s64)}
    forms:
      - syntax: tensormap.query.alloc_class_large{.space}.b1024 p, [a]
        .space: global const shared::cta
      - syntax: tensormap.query.alloc_class_large.param.b1024 p, [a]
        operands: {a: addr(param::entry)|only(b64)|only(u64)|only(s64)}

  tensormap.cp_fenceproxy:
    class: copy
    doc: Copies a tensor map from shared to global memory and releases it to later tensor copies.
    ordered: global shared::cta
    needs: ptx8.3 sm_90
    effects: [reads shared, writes global, orders, convergent warp]
    operands: {dst: addr(global), src: addr(shared), size: imm(128) default 128}
    forms:
      - syntax: tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.scope.sync.aligned [dst], [src], size
        .scope: $scopes

  # ---------------------------------------------------------------- Fabric

  fabric.try_get:
    class: fabric
    doc: Starts a copy from an endpoint of the fabric to shared memory, which may fail and then says so at the mbarrier.
    leading: try_get async
    implied: relaxed
    needs: ptx9.3 sm_100
    effects: &fetches [reads global, writes shared, async fabric]
    operands: &fabric
      <<: &fabricends {endpoint: u32, offset: u64, mbar: addr(shared), policy: u64|imm if L2::cache_hint}
      dst: addr(shared)
      src: addr(shared)
      size: u32|$bulksize
      counter: u64 if counted::bytes
      byteMask: u16|imm if cp_mask
      memberMask: imm(4294967295,-1) default 4294967295
    forms:
      - syntax: fabric.try_get.async.shared::cta.mbarrier::complete_tx::bytes.mbarrier::report::fabric{.L2::cache_hint}.relaxed.sys.b128 [dst], [endpoint, offset], size, [mbar]{, policy}
    rules: [&fabrichint L2::cache_hint => ptx9.4]

  fabric.try_put:
    class: fabric
    doc: Starts a copy from shared memory to an endpoint of the fabric.
    leading: try_put async
    implied: relaxed
    needs: ptx9.3 sm_100
    effects: &sends [reads shared, writes shared, reads global, writes global, async fabric]
    operands: *fabric
    forms:
      - syntax: fabric.try_put.async{.multimem}.shared::cta.mbarrier::complete_tx::16B.mbarrier::report::fabric{.counted::bytes}{.L2::cache_hint}{.cp_mask}.relaxed.sys.b128 [endpoint, offset{, counter}], [src], size, [mbar]{, byteMask}{, policy}
    rules: [*fabrichint, cp_mask => !counted::bytes]

  fabric.try_red:
    class: fabric
    doc: Starts to combine an array in shared memory into one at an endpoint of the fabric.
    leading: try_red async
    implied: relaxed
    needs: ptx9.3 sm_100
    effects: *sends
    operands: *fabric
    forms:
      - syntax: fabric.try_red.async{.multimem}.shared::cta.mbarrier::complete_tx::16B.mbarrier::report::fabric{.counted::bytes}{.L2::cache_hint}.relaxed.sys.op.type [endpoint, offset{, counter}], [src], size, [mbar]{, policy}
        .op.type: and|or|xor.b32|b64 min|max.u32|s32|u64|s64|f16|bf16 add.u32|u64|f16|bf16|f32|f64
    rules: [*fabrichint]

  fabric.try_pullred:
    class: fabric
    doc: Starts to combine the arrays behind a multicast endpoint into shared memory.
    leading: try_pullred async
    implied: relaxed
    needs: ptx9.3 sm_100
    effects: [reads global, writes shared, async fabric, convergent warp]
    operands: *fabric
    forms:
      - syntax: fabric.try_pullred.async.multimem.shared::cta.mbarrier::complete_tx::bytes.mbarrier::report::fabric.relaxed.sys.op.type.sync [dst], [endpoint, offset], size, [mbar], memberMask
        .op.type: and|or|xor.b32|b64 min|max.u32|s32|u64|s64|f16|bf16|$fp8 add.u32|u64|f16|bf16|f32
        rules: [type=$fp8 => sm_100f or sm_110f or sm_101f or sm_120f]
      - syntax: fabric.try_pullred.async.multimem.shared::cta.mbarrier::complete_tx::bytes.mbarrier::report::fabric.relaxed.sys.add.acc.type.sync [dst], [endpoint, offset], size, [mbar], memberMask
        .acc.type: acc::f16.$fp8 acc::f32.f16|bf16
        needs: sm_100f or sm_110f or sm_101f or sm_120f

  fabric.try_atom:
    class: fabric
    doc: Starts an indivisible update at an endpoint of the fabric, with the operand and the old value in shared memory.
    leading: try_atom async
    needs: ptx9.4 sm_100
    effects: *sends
    operands: *fabric
    forms:
      - syntax: fabric.try_atom.async.shared::cta.mbarrier::complete_tx::16B.mbarrier::report::fabric{.L2::cache_hint}.relaxed.sys.op.type [endpoint, offset], [dst], [src], [mbar]{, policy}
        .op.type: and|or|xor.b32|b64 exch|cas.b32|b64|b128 min|max.u32|u64|f16x2|bf16x2 add.u32|u64|f16x2|bf16x2|f32|f64

  fabric.try_get.async.tensor:
    class: fabric
    doc: Starts a copy of a tile from a tensor at an endpoint of the fabric to shared memory.
    effects: *fetches
    <<: &fabrictensor
      implied: relaxed
      needs: sm_107f
      operands: {<<: [{tensorMap: addr|var(none)}, *fabric, *overridden]}
      .dim: *dims
    forms:
      - syntax: fabric.try_get.async.tensor.dim.shared::cta{.tile}.mbarrier::complete_tx::bytes.mbarrier::report::fabric{.L2::cache_hint}.override::global_address.relaxed.sys.b128 [dst], [tensorMap, endpoint, offset, coords], [mbar]{, policy}
      - syntax: fabric.try_get.async.tensor.dim.shared::cta{.tile}.mbarrier::complete_tx::bytes.mbarrier::report::fabric{.L2::cache_hint}.override::global_address.override.relaxed.sys.b128 [dst], [tensorMap, endpoint, offset, sizes{, strides, upperStrides}, coords], [mbar]{, policy}
        <<: *resized

  fabric.try_put.async.tensor:
    class: fabric
    doc: Starts a copy of a tile from shared memory to a tensor at an endpoint of the fabric.
    effects: *sends
    <<: *fabrictensor
    forms:
      - syntax: fabric.try_put.async.tensor{.multimem}.dim.shared::cta{.tile}.mbarrier::complete_tx::16B.mbarrier::report::fabric{.counted::bytes}{.L2::cache_hint}.override::global_address.relaxed.sys.b128 [tensorMap, endpoint, offset{, counter}, coords], [src], size, [mbar]{, policy}
      - syntax: fabric.try_put.async.tensor{.multimem}.dim.shared::cta{.tile}.mbarrier::complete_tx::16B.mbarrier::report::fabric{.counted::bytes}{.L2::cache_hint}.override::global_address.override.relaxed.sys.b128 [tensorMap, endpoint, offset{, counter}, sizes{, strides, upperStrides}, coords], [src], size, [mbar]{, policy}
        <<: *resized

  fabric.try_red.async.tensor:
    class: fabric
    doc: Starts to combine a tile in shared memory into a tensor at an endpoint of the fabric.
    effects: *sends
    <<: *fabrictensor
    forms:
      - syntax: fabric.try_red.async.tensor{.multimem}.dim.shared::cta{.tile}.mbarrier::complete_tx::16B.mbarrier::report::fabric{.counted::bytes}{.L2::cache_hint}.override::global_address.relaxed.sys.op [tensorMap, endpoint, offset{, counter}, coords], [src], size, [mbar]{, policy}
        .op: and or xor add min max
      - syntax: fabric.try_red.async.tensor{.multimem}.dim.shared::cta{.tile}.mbarrier::complete_tx::16B.mbarrier::report::fabric{.counted::bytes}{.L2::cache_hint}.override::global_address.override.relaxed.sys.op [tensorMap, endpoint, offset{, counter}, sizes{, strides, upperStrides}, coords], [src], size, [mbar]{, policy}
        .op: and or xor add min max
        <<: *resized

  fabric.submit:
    class: fabric
    doc: Sends off the thread's earlier fabric operations, or only those that fetch.
    needs: ptx9.3 sm_100
    effects: [waits fabric, orders]
    forms:
      - syntax: fabric.submit{.op_restrict::fetching}

  fabric.submit.commit_group:
    class: fabric
    doc: Sends off the thread's earlier fabric operations, and closes a group of them.
    needs: ptx9.5 sm_100
    effects: [waits fabric, orders]
    forms:
      - syntax: fabric.submit.commit_group

  fabric.wait:
    class: fabric
    doc: Waits until the fabric operations that were sent off, or all but the newest n groups of them, have read their shared memory.
    needs: ptx9.3 sm_100
    effects: [waits fabric, orders]
    operands: {n: int}
    forms:
      - syntax: fabric.wait.sync_restrict::reads
      - syntax: fabric.wait.sync_restrict::read n
        needs: ptx9.5

  # ---------------------------------------------------------------- Textures and surfaces

  tex:
    class: texture
    doc: Samples a texture.
    leading: base level grad
    effects: [reads global]
    operands:
      d: out dtype[vec]
      p: out pred
      texture: &texture texref|u64 (register needs ptx3.1 sm_20 option!=texmode_independent or ptx4.3 sm_30)
      sampler: &sampler samplerref|u64 (register needs ptx4.3 sm_30)
      lod: ctype|imm
      depth: f32|imm
    .vec.dtype: v4.u32|s32|f16|f32 v2.f16x2
    .ctype: s32 f32
    forms:
      - syntax: &tex
          - tex{.base}.geom.vec.dtype.ctype d{|p}, [texture{, sampler}, coords]{, offset}{, depth}
          - tex.mipmap=level.geom.vec.dtype.ctype d{|p}, [texture{, sampler}, coords], lod{, offset}{, depth}
          - tex.grad.geom.vec.dtype.ctype d{|p}, [texture{, sampler}, coords], dPdx, dPdy{, offset}{, depth}
        .geom: 1d
        operands: &line1d {coords: "ctype|imm[1]?", offset: "s32|imm[1]", dPdx: "f32|imm[1]", dPdy: "f32|imm[1]"}
      - syntax: *tex
        .geom: a1d
        operands: {<<: *line1d, coords: "ctype|imm[2] indexed"}
      - syntax: *tex
        .geom: 2d
        operands: &plane {coords: "ctype|imm[2]", offset: "s32|imm[2]", dPdx: "f32|imm[2]", dPdy: "f32|imm[2]"}
      - syntax: *tex
        .geom: a2d 2dms a2dms
        operands: {<<: *plane, coords: "ctype|imm[4] indexed"}
      - syntax: *tex
        .geom: 3d cube
        operands: &volume {coords: "ctype|imm[4]", offset: "s32|imm[4]", dPdx: "f32|imm[4]", dPdy: "f32|imm[4]"}
      - syntax: *tex
        .geom: acube
        operands: {<<: *volume, coords: "ctype|imm[4] indexed"}
      # Any geometry takes four coordinates, and ignores the spare ones.
      - syntax: *tex
        .geom: 1d
        operands: {<<: *line1d, coords: "ctype|imm[4]"}
      - syntax: *tex
        .geom: a1d
        operands: {<<: *line1d, coords: "ctype|imm[4] indexed"}
      - syntax: *tex
        .geom: 2d
        operands: {<<: *plane, coords: "ctype|imm[4]"}
    rules:
      - &sampled sampler => option=texmode_independent
      - &unsampled "!sampler => option!=texmode_independent"
      - geom=a1d|a2d => ptx2.3
      - geom=cube|acube => ptx3.0 ctype=f32 !offset
      - geom=acube => sm_20
      - geom=2dms|a2dms => ptx3.2 sm_30 ctype=s32 mipmap=none|base !depth
      - mipmap => ptx3.1 sm_20
      - mipmap=grad geom=cube|acube => ptx4.3
      - dtype=f16|f16x2 => ptx4.2 sm_53
      - &texoffset offset => ptx4.3 sm_30
      - depth => ptx4.3 sm_30 ctype=f32 geom!=3d
      - &resident p => ptx7.1 sm_60

  tld4:
    class: texture
    doc: Fetches one channel of the four texels that bilinear filtering would blend.
    needs: ptx2.2 sm_20
    effects: [reads global]
    operands:
      d: out dtype[4]
      p: out pred
      texture: *texture
      sampler: *sampler
      offset: s32|imm[2]
      depth: f32|imm
    .channel: r g b a
    .dtype: u32 s32 f32
    forms:
      - syntax: &tld4 tld4.channel.geom.v4.dtype.ctype d{|p}, [texture{, sampler}, coords]{, offset}{, depth}
        .geom.ctype: 2d.f32
        operands: {coords: "f32|imm[2]"}
      - syntax: *tld4
        .geom.ctype: cube.f32
        operands: {coords: "f32|imm[4]"}
      - syntax: *tld4
        .geom.ctype: a2d|acube.f32
        operands: {coords: "f32|imm[4] indexed"}
    rules:
      - *sampled
      - *unsampled
      - geom!=2d => ptx4.3 sm_30
      - geom=cube|acube => !offset
      - *texoffset
      - depth => ptx4.3 sm_30
      - *resident

  txq:
    class: texture
    doc: Reads a property of a texture or a sampler.
    sums: false
    leading: level
    needs: ptx1.5
    operands: {d: out b32, texture: texref|u64 (register needs ptx3.1 sm_20), lod: s32|imm}
    forms:
      - syntax: txq.query.b32 d, [texture]
        .query: width height depth channel_data_type channel_order normalized_coords array_size num_mipmap_levels num_samples
      - syntax: txq.level.query.b32 d, [texture], lod
        .query: width height depth
        needs: ptx4.3 sm_30
      - syntax: txq.query.b32 d, [texture]
        .query: filter_mode addr_mode_0 addr_mode_1 addr_mode_2
        needs: option!=texmode_independent
      - syntax: txq.query.b32 d, [texture]
        .query: force_unnormalized_coords filter_mode addr_mode_0 addr_mode_1 addr_mode_2
        operands: {texture: samplerref|u64 (register needs ptx3.1 sm_20)}
        needs: option=texmode_independent
    rules:
      - &channelquery query=channel_data_type|channel_order => ptx2.1
      - query=force_unnormalized_coords => ptx2.2
      - query=array_size => ptx4.1
      - query=num_mipmap_levels => ptx4.1 sm_20
      - query=num_samples => ptx4.1 sm_30

  istypep:
    class: texture
    doc: Tells whether a handle refers to a texture, a sampler or a surface.
    needs: ptx4.0 sm_30
    operands: {p: out pred, a: u64}
    forms:
      - syntax: istypep.type p, a
        .type: texref samplerref surfref

  suld:
    class: texture
    doc: Loads raw bytes from a surface.
    leading: b
    needs: ptx1.5
    effects: [reads global]
    operands: {d: "out type+[vec]", surface: surfref|u64 (register needs ptx3.1 sm_20)}
    .cop: ca cg cs cv
    .vec: v2 v4
    .type: b8 $bits
    .bound: trap clamp zero
    forms:
      - syntax: &suld suld.b.geom{.cop}{.vec}.type.bound d, [surface, coords]
        <<: &surface1 {.geom: 1d, operands: {coords: "s32|imm[1]?"}}
      - syntax: *suld
        <<: &surface2 {.geom: 2d a1d, operands: {coords: "s32|imm[2]"}}
      - syntax: *suld
        <<: &surface4 {.geom: 3d a2d, operands: {coords: "s32|imm[4]"}}
    rules:
      - *cached
      - &surfacebound bound!=trap => ptx2.0 sm_20
      - &surfacegeom geom=3d|a1d|a2d => ptx3.0 sm_20
      - &surfacesize vec=v4 => type!=b64

  sust:
    class: texture
    doc: Stores raw bytes, or a sample in the surface's format, in a surface.
    leading: b p
    needs: ptx1.5
    effects: [writes global]
    operands: {surface: surfref|u64 (register needs ptx3.1 sm_20), value: "type+|imm[vec]"}
    .addressing: b p
    .cop: wb cg cs wt
    .vec: v2 v4
    .type: b8 $bits
    .bound: trap clamp zero
    forms:
      - syntax: &sust sust.addressing.geom{.cop}{.vec}.type.bound [surface, coords], value
        <<: *surface1
      - syntax: *sust
        <<: *surface2
      - syntax: *sust
        <<: *surface4
    rules:
      - addressing=p => ptx2.0 sm_20 type=b32
      - addressing=p geom=a1d|a2d => ptx4.1 sm_30
      - *cached
      - *surfacebound
      - *surfacegeom
      - *surfacesize
    strict:
      - addressing=p => geom=1d|2d|3d !cop

  sured:
    class: texture
    doc: Updates an element of a surface in one indivisible step.
    leading: b p
    needs: ptx2.0 sm_20
    effects: [reads global, writes global, orders]
    operands: {surface: surfref|u64 (register needs ptx3.1 sm_20), value: type|imm}
    .addressing.op.type: b.add.u32|u64|s32 b.min|max.u32|s32|u64|s64 b.and|or.b32 p.add|min|max|and|or.b32 p.min|max.b64
    .bound: trap clamp zero
    forms:
      - syntax: &sured sured.addressing.op.geom.type.bound [surface, coords], value
        <<: *surface1
      - syntax: *sured
        <<: *surface2
        .geom: 2d
      - syntax: *sured
        <<: *surface4
        .geom: 3d
    rules:
      - geom=3d => ptx3.0
      - op=min|max type=u64|s64|b64 => ptx8.1 sm_50

  suq:
    class: texture
    doc: Reads a property of a surface.
    sums: false
    needs: ptx1.5
    operands: {d: out b32, surface: surfref|u64 (register needs ptx3.1 sm_20)}
    forms:
      - syntax: suq.query.b32 d, [surface]
        .query: width height depth channel_data_type channel_order array_size memory_layout
    rules:
      - *channelquery
      - query=array_size => ptx4.1
      - query=memory_layout => ptx4.2

  # ---------------------------------------------------------------- Control

  bra:
    class: control
    doc: Jumps to a label.
    effects: [control]
    operands: {target: label}
    forms:
      - syntax: bra{.uni} target

  brx.idx:
    class: control
    doc: Jumps to the label at an index in a list.
    needs: ptx6.0 sm_30
    effects: [control]
    operands: {index: u32|imm, targets: branchtargets}
    forms:
      - syntax: brx.idx{.uni} index, targets

  call:
    class: control
    doc: Calls a function, by name or through a pointer.
    effects: [reads memory, writes memory, orders]
    operands: {results: "out arg|_[*]", func: func, args: "arg[*]", targets: calltargets|prototype|var}
    forms:
      - syntax: call{.uni} {(results), }func{, (args)}
      - syntax: call{.uni} {(results), }func{, (args)}, targets
        operands: {func: u64|u32}
        needs: ptx2.1 sm_20

  ret:
    class: control
    doc: Returns to the caller, or ends the thread in a kernel.
    effects: [control]
    forms:
      - syntax: ret{.uni}

  exit:
    class: control
    doc: Ends the thread.
    effects: [control]
    forms:
      - syntax: exit

  trap:
    class: control
    doc: Aborts the kernel and reports an error to the host.
    effects: [control, orders]
    forms:
      - syntax: trap

  brkpt:
    class: control
    doc: Stops for the debugger.
    needs: sm_11
    effects: [orders]
    forms:
      - syntax: brkpt

  nanosleep:
    class: control
    doc: Lets the thread sleep for up to twice so many nanoseconds.
    needs: ptx6.3 sm_70
    effects: [orders]
    operands: {time: u32|imm}
    forms:
      - syntax: nanosleep.u32 time

  pmevent:
    class: control
    doc: Signals one performance event by number, or several by mask.
    needs: ptx1.4
    effects: [orders]
    forms:
      - syntax: pmevent a
        operands: {a: imm(0..15)}
      - syntax: pmevent.mask a
        operands: {a: imm(0..65535)}
        needs: ptx3.0 sm_20

  trace.mark:
    class: control
    doc: Records a numbered event for a profiler, with the time and perhaps a value.
    needs: ptx9.5 sm_107f
    effects: [orders]
    operands: {event: imm(0..4095), condition: pred, payload: type|imm, label: eventlabel}
    forms:
      - syntax:
          - trace.mark event{, label}
          - trace.mark.type event, payload{, label}
          - trace.mark.cond event, {!}condition{, label}
          - trace.mark.cond.type event, {!}condition, payload{, label}
        .type: b32 b64

  setmaxnreg:
    class: control
    doc: Raises or lowers the number of registers that each thread of the warpgroup owns.
    needs: ptx8.0 sm_90a or $blackwell
    effects: [orders, convergent warpgroup]
    operands: {count: imm(24..256/8)}
    forms:
      - syntax: setmaxnreg.action.sync.aligned.u32 count
        .action: inc dec

  griddepcontrol:
    class: control
    doc: Lets dependent grids start, or waits for the grids that this one depends on.
    needs: ptx7.8 sm_90
    effects: [orders]
    forms:
      - syntax: griddepcontrol.action
        .action: launch_dependents wait

  clusterlaunchcontrol.try_cancel:
    class: control
    doc: Starts an attempt to take over a cluster that has not been launched yet.
    leading: try_cancel async
    needs: ptx8.6 sm_100
    effects: [writes shared, orders]
    operands: {response: addr, mbar: addr}
    forms:
      - syntax: clusterlaunchcontrol.try_cancel.async{.shared::cta}.mbarrier::complete_tx::bytes{.multicast::cluster::all}.b128 [response], [mbar]
    rules:
      - multicast::cluster::all => $blackwell

  clusterlaunchcontrol.query_cancel:
    class: control
    doc: Reads from a try_cancel response whether it succeeded, or the first CTA of the cluster.
    needs: ptx8.6 sm_100
    operands: {d: out type, response: b128}
    forms:
      - syntax: clusterlaunchcontrol.query_cancel.cancelquery.type.b128 d, response
        .cancelquery.type: is_canceled.pred get_first_ctaid::x|get_first_ctaid::y|get_first_ctaid::z.b32
      - syntax: clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 d, response
        operands: {d: "out b32|_[4]"}

  # ---------------------------------------------------------------- Barriers and fences

  bar:
    class: sync
    doc: Waits at, arrives at or reduces across one of the CTA's sixteen barriers, a whole warp at a time.
    leading: cta arrive red
    effects: [orders, convergent cta]
    operands: &barrier
      d: out type
      barrier: u32|imm(0..15) (register needs ptx2.0 sm_20)
      threads: u32|imm(0..4294967264/32)
      c: pred|imm
    forms:
      - syntax: bar{.cta}.sync barrier{, threads}
      - syntax: bar{.cta}.arrive barrier, threads
        operands: &arriving {threads: u32|imm(32..4294967264/32)}
        needs: ptx2.0 sm_20
      - syntax:
          - bar{.cta}.action=red.popc.u32 d, barrier{, threads}, {!}c
          - bar{.cta}.action=red.op.pred d, barrier{, threads}, {!}c
        .op: and or
        needs: ptx2.0 sm_20
    rules:
      - threads => ptx2.0 sm_20
      - cta => ptx7.8 sm_20

  barrier:
    class: sync
    doc: Waits at, arrives at or reduces across one of the CTA's sixteen barriers.
    needs: ptx6.0 sm_30
    leading: cta arrive red
    effects: [orders, convergent cta if aligned]
    operands: *barrier
    forms:
      - syntax: barrier{.cta}.sync{.aligned} barrier{, threads}
      - syntax: barrier{.cta}.arrive{.aligned} barrier, threads
        operands: *arriving
      - syntax:
          - barrier{.cta}.action=red.popc{.aligned}.u32 d, barrier{, threads}, {!}c
          - barrier{.cta}.action=red.op{.aligned}.pred d, barrier{, threads}, {!}c
        .op: and or
    rules:
      - cta => ptx7.8

  bar.warp.sync:
    class: sync
    doc: Waits for the lanes in a mask, and orders their memory accesses.
    needs: ptx6.0 sm_30
    effects: [orders, convergent warp]
    operands: {memberMask: u32|imm}
    forms:
      - syntax: bar.warp.sync memberMask

  barrier.cluster:
    class: sync
    doc: Arrives at, or waits at, the barrier of the whole cluster.
    leading: cluster arrive wait
    needs: ptx7.8 sm_90
    effects: [orders, convergent cluster]
    forms:
      - syntax:
          - barrier.cluster.arrive{.sem}{.aligned}
          - barrier.cluster.wait{.acquire}{.aligned}
        .sem: release relaxed
    rules:
      - sem => ptx8.0

  membar:
    class: sync
    doc: Orders the thread's memory accesses, as the sequentially consistent fence of older code.
    leading: proxy
    needs: ptx1.4
    effects: [orders]
    forms:
      - syntax: membar.scope
        .scope: cta gl sys
        rules: [scope=sys => ptx2.0 sm_20]
      - syntax: membar.proxy.proxykind=alias
        needs: ptx7.5 sm_60
      - syntax: membar.proxy.proxykind=async
        needs: ptx8.0 sm_90
        tolerated: older releases of ptxas refuse it; use fence.proxy.async

  fence:
    class: sync
    doc: Orders the thread's memory accesses, as seen within a scope or across proxies.
    leading: proxy
    needs: ptx6.0 sm_70
    effects: [orders]
    operands: *line
    .scope: $scopes
    forms:
      - syntax: fence{.sem}.scope
        .sem: sc acq_rel acquire release
        rules: [sem=acquire|release => ptx8.6 sm_90]
      - syntax: fence.mbarrier_init.release.cluster
        needs: ptx8.0
      - syntax:
          - fence.acquire.sync_restrict::shared::cluster.cluster
          - fence.release.sync_restrict::shared::cta.cluster
          - fence.proxy.async::generic.acquire.sync_restrict::shared::cluster.cluster
          - fence.proxy.async::generic.release.sync_restrict::shared::cta.cluster
        needs: ptx8.6
      - syntax: fence.proxy.proxykind=alias
        needs: ptx7.5
      - syntax: fence.proxy.async{.space}
        .space: global shared::cta shared::cluster
        needs: ptx8.0 sm_90
      - syntax:
          - fence.proxy.tensormap::generic.release.scope
          - fence.proxy.tensormap::generic.acquire.scope [a], size
        needs: ptx8.3 sm_90
      - syntax: fence.proxy.proxykind.alias.sem.sys
        .proxykind: generic::fabric fabric::generic fabric::fabric
        .sem: acquire release
        needs: ptx9.3 sm_100
      - syntax:
          - fence.proxy.proxykind=alias.sem.sys
          - fence.proxy.async::generic.release.sync_restrict::shared::cluster::read.scope
        .sem: acquire release
        .scope: cta cluster
        needs: ptx9.4 sm_90
      - syntax: fence.proxykind=alias.sync_restrict::read.release.sys
        needs: ptx9.5 sm_90
    rules: [*clusterscope]

  mbarrier.init:
    class: sync
    doc: Sets up an mbarrier that expects count arrivals in each phase.
    needs: ptx7.0 sm_80
    effects: &signal [reads shared, writes shared, orders]
    operands: {mbar: addr|var(shared), count: u32|imm(1..1048575)}
    .space: shared shared::cta
    forms:
      - syntax: mbarrier.init{.layout::v0}{.space}.b64 [mbar], count
      - syntax: mbarrier.init.layout::v1{.space}.b64 [mbar], count
        operands: {count: u32|imm(1..511)}
    rules: [*sharedcta, &laidout barrierlayout => ptx9.3 sm_90]

  mbarrier.inval:
    class: sync
    doc: Retires an mbarrier, so that its memory can hold something else.
    needs: ptx7.0 sm_80
    effects: *signal
    operands: {mbar: addr|var(shared)}
    forms:
      - syntax: mbarrier.inval{.space}.b64 [mbar]
        .space: shared shared::cta
    rules: [*sharedcta]

  mbarrier.expect_tx:
    class: sync
    doc: Adds to the bytes that the mbarrier's phase waits for.
    <<: &transaction
      needs: ptx8.0 sm_90
      effects: *signal
      operands: {mbar: addr|var(shared), txCount: u32|imm, ctaMask32: u32|$mask32}
      .scope: cta cluster
      .space: $shareds
    forms:
      - syntax: mbarrier.expect_tx{.relaxed.scope}{.space}.b64 [mbar], txCount
      - syntax: mbarrier.expect_tx{.relaxed.scope}{.shared::cluster}.multicast::cluster::32b.b64 [mbar], txCount, ctaMask32
        needs: sm_107f

  mbarrier.complete_tx:
    class: sync
    doc: Counts bytes that the mbarrier's phase waits for as delivered.
    <<: *transaction
    forms:
      - syntax: mbarrier.complete_tx{.relaxed.scope}{.space}.b64 [mbar], txCount
      - syntax: mbarrier.complete_tx{.relaxed.scope}{.shared::cluster}.multicast::cluster::32b.b64 [mbar], txCount, ctaMask32
        needs: sm_107f

  mbarrier.arrive:
    class: sync
    doc: Arrives at an mbarrier, and gives a token for its phase.
    leading: arrive expect_tx
    <<: &arrival
      needs: ptx7.0 sm_80
      effects: *signal
      operands: {state: out u64|_ (_ needs ptx7.1), mbar: addr|var(shared), count: u32|imm(1..1048575), txCount: u32|imm, ctaMask32: u32|$mask32}
      .sem: release relaxed
      .scope: cta cluster
      .space: shared shared::cta
      rules:
        - *sharedcta
        - space=shared::cluster => ptx8.0 sm_90
        - count !noComplete => ptx7.8 sm_90
        - expect_tx => ptx8.0 sm_90
        - sem => ptx8.0
        - sem=relaxed => ptx8.6 sm_90
        - scope=cluster => sm_90
    forms:
      - syntax:
          - mbarrier.arrive{.sem.scope}{.space}.b64 state, [mbar]{, count}
          - mbarrier.arrive.expect_tx{.sem.scope}{.space}.b64 state, [mbar], txCount
          - mbarrier.arrive.noComplete{.release.cta}{.space}.b64 state, [mbar], count
      - syntax:
          - mbarrier.arrive{.sem.scope}.shared::cluster.b64 state, [mbar]{, count}
          - mbarrier.arrive.expect_tx{.sem.scope}.shared::cluster.b64 state, [mbar], txCount
        operands: {state: out _}
      - syntax:
          - mbarrier.arrive{.sem.scope}{.shared::cluster}.multicast::cluster::32b.b64 state, [mbar]{, count}, ctaMask32
          - mbarrier.arrive.expect_tx{.sem.scope}{.shared::cluster}.multicast::cluster::32b.b64 state, [mbar], txCount, ctaMask32
        operands: {state: out _}
        needs: sm_107f

  mbarrier.arrive_drop:
    class: sync
    doc: Arrives at an mbarrier, and lowers the arrivals that its later phases expect.
    leading: arrive_drop expect_tx
    <<: *arrival
    forms:
      - syntax:
          - mbarrier.arrive_drop{.sem.scope}{.space}.b64 state, [mbar]{, count}
          - mbarrier.arrive_drop.expect_tx{.sem.scope}{.space}.b64 state, [mbar], txCount
          - mbarrier.arrive_drop.noComplete{.release.cta}{.space}.b64 state, [mbar], count
      - syntax:
          - mbarrier.arrive_drop{.sem.scope}.shared::cluster.b64 state, [mbar]{, count}
          - mbarrier.arrive_drop.expect_tx{.sem.scope}.shared::cluster.b64 state, [mbar], txCount
        operands: {state: out _}
      - syntax:
          - mbarrier.arrive_drop{.sem.scope}{.shared::cluster}.multicast::cluster::32b.b64 state, [mbar]{, count}, ctaMask32
          - mbarrier.arrive_drop.expect_tx{.sem.scope}{.shared::cluster}.multicast::cluster::32b.b64 state, [mbar], txCount, ctaMask32
        operands: {state: out _}
        needs: sm_107f

  mbarrier.test_wait:
    class: sync
    doc: Tells at once whether a phase of an mbarrier is over.
    leading: test_wait parity
    needs: ptx7.0 sm_80
    operands: &phase {done: out pred, mbar: addr|var(shared), state: u64|imm, phase: u32|imm(0..1), reported: out pred|_, report: out b8}
    <<: &waiting
      effects: [reads shared, orders]
      .sem: acquire relaxed
      .scope: cta cluster
      .space: shared shared::cta
      .phasetype: phase_type::primary phase_type::conditional
      rules:
        - phasetype => ptx9.3 sm_90
        - phasetype=phase_type::conditional => parity
        - reported => phasetype=phase_type::primary
        - report => reported
        - *sharedcta
        - parity => ptx7.1
        - sem => ptx8.0
        - sem=relaxed => ptx8.6 sm_90
        - scope=cluster => sm_90
    forms:
      - syntax:
          - mbarrier.test_wait{.phasetype}{.sem.scope}{.space}.b64 done{|reported}{, report}, [mbar], state
          - mbarrier.test_wait.parity{.phasetype}{.sem.scope}{.space}.b64 done{|reported}{, report}, [mbar], phase

  mbarrier.try_wait:
    class: sync
    doc: Waits a limited time for a phase of an mbarrier, and tells whether it is over.
    leading: try_wait parity
    needs: ptx7.8 sm_90
    operands: {<<: *phase, timeHint: u32|imm}
    <<: *waiting
    forms:
      - syntax:
          - mbarrier.try_wait{.phasetype}{.sem.scope}{.space}.b64 done{|reported}{, report}, [mbar], state{, timeHint}
          - mbarrier.try_wait.parity{.phasetype}{.sem.scope}{.space}.b64 done{|reported}{, report}, [mbar], phase{, timeHint}

  mbarrier.pending_count:
    class: sync
    doc: Reads from a token how many arrivals its phase still lacked.
    needs: ptx7.0 sm_80
    operands: {count: out u32, state: u64|imm}
    forms:
      - syntax: mbarrier.pending_count{.layout::v0}.b64 count, state
    rules: [*laidout]

  mbarrier.check_layout:
    class: sync
    doc: Tells whether an mbarrier was set up with a layout.
    needs: ptx9.3 sm_90
    effects: [reads shared]
    operands: {p: out pred, mbar: addr|var(shared)}
    forms:
      - syntax: mbarrier.check_layout.barrierlayout{.space}.b64 p, [mbar]
        .space: shared shared::cta
        .barrierlayout: layout::v0 layout::v1

  # ---------------------------------------------------------------- Across a warp

  shfl:
    class: warp
    doc: Reads a register of another lane, in code from before shfl.sync.
    needs: ptx3.0 sm_30 sm<70 or ptx3.0 sm_30 ptx<6.4
    effects: &warp [convergent warp]
    operands: &shuffle {d: out b32, p: out pred, a: b32|imm, b: b32|imm, c: b32|imm}
    forms:
      - syntax: shfl.shuffle.b32 d{|p}, a, b, c
        .shuffle: up down bfly idx

  shfl.sync:
    class: warp
    doc: Reads a from the lane that b and c choose, once the lanes in the mask are there.
    leading: none
    needs: ptx6.0 sm_30
    effects: *warp
    operands: {<<: *shuffle, memberMask: u32|imm}
    forms:
      - syntax: shfl.sync.shuffle.b32 d{|p}, a, b, c, memberMask
        .shuffle: up down bfly idx

  vote:
    class: warp
    doc: Combines a predicate across the active lanes, in code from before vote.sync.
    needs: ptx1.2 sm_12 sm<70 or ptx1.2 sm_12 ptx<6.4
    effects: *warp
    operands: {d: out type, a: pred|imm}
    forms:
      - syntax: vote.votemode.type d, {!}a
        .votemode.type: &votes all|any|uni.pred ballot.b32
    rules:
      - votemode=ballot => ptx2.0 sm_20

  vote.sync:
    class: warp
    doc: Combines a predicate across the lanes in a mask.
    leading: none
    needs: ptx6.0 sm_30
    effects: *warp
    operands: {d: out type, a: pred|imm, memberMask: u32|imm}
    forms:
      - syntax: vote.sync.votemode.type d, {!}a, memberMask
        .votemode.type: *votes

  match.sync:
    class: warp
    doc: Gives the mask of the lanes that hold the same value.
    leading: none
    needs: ptx6.0 sm_70
    effects: *warp
    operands: {d: out u32, p: out pred|_, a: type|imm, memberMask: u32|imm}
    .type: b32 b64
    forms:
      - syntax: match.any.sync.type d, a, memberMask
      - syntax: match.all.sync.type d{|p}, a, memberMask
        operands: {d: out u32|_}

  activemask:
    class: warp
    doc: Gives the mask of the lanes that are executing it.
    needs: ptx6.2 sm_30
    effects: *warp
    operands: {d: out b32}
    forms:
      - syntax: activemask.b32 d

  redux.sync:
    class: warp
    doc: Combines a value across the lanes in a mask.
    leading: none
    needs: ptx7.0 sm_80
    effects: *warp
    operands: {d: out type, a: type|imm, memberMask: u32|imm}
    forms:
      - syntax: redux.sync.op.type d, a, memberMask
        .op.type: add|min|max.u32|s32 and|or|xor.b32
        operands: {d: out u32, a: u32|imm}
      - syntax: redux.sync.op{.abs}{.NaN}.f32 d, a, memberMask
        .op: min max
        needs: sm_100a or sm_100f

  elect.sync:
    class: warp
    doc: Chooses one of the lanes in a mask, and sets p only there.
    needs: ptx8.0 sm_90
    effects: *warp
    operands: {d: out u32|_, p: out pred, memberMask: u32|imm}
    forms:
      - syntax: elect.sync d|p, memberMask

  # ---------------------------------------------------------------- Matrices in a warp

  wmma.load:
    class: mma
    doc: Loads the warp's fragments of matrix A, B or C.
    leading: load a b c
    needs: sm_70
    effects: [reads space, convergent warp]
    operands: {a: addr, stride: u32|imm}
    .layout: row col
    .space: global shared shared::cta
    forms:
      - syntax: &wmmaload wmma.load.matrix.sync.aligned.layout.shape{.space}.type d, [a]{, stride}
        needs: ptx6.3
        .matrix.type: a|b.f16
        .shape: &wmmashapes m16n16k16 m8n32k16 m32n8k16
        operands: {d: "out f16x2[8]"}
      - syntax: *wmmaload
        needs: ptx6.3
        .matrix: a
        .shape.type: &wmmainputs m16n16k16|m8n32k16|m32n8k16.s8|u8|bf16 m16n16k8.tf32 m8n8k32.s4|u4 m8n8k128.b1
        operands: {d: "out packed(type)[shape.m*shape.k*type.bits/1024]"}
        rules: [type=s4|u4|b1 => layout=row]
      - syntax: *wmmaload
        needs: ptx6.3
        .matrix: b
        .shape.type: *wmmainputs
        operands: {d: "out packed(type)[shape.n*shape.k*type.bits/1024]"}
        rules: [type=s4|u4|b1 => layout=col]
      - syntax: *wmmaload
        needs: ptx6.3
        .matrix: c
        .shape.type: &wmmasums m16n16k16|m8n32k16|m32n8k16.f16|f32|s32 m16n16k8.f32 m8n8k32|m8n8k128.s32
        operands: {d: "out packed(type)[shape.m*shape.n*type.bits/1024]"}
      - syntax: *wmmaload
        needs: ptx6.3
        .matrix.shape.type: a|b.m8n8k4.f64
        operands: {d: "out f64[1]"}
      - syntax: *wmmaload
        needs: ptx6.3
        .matrix.shape.type: c.m8n8k4.f64
        operands: {d: "out f64[2]"}
      - syntax: &wmmaoldload wmma.load.matrix.sync.layout.shape{.space}.type d, [a]{, stride}
        .matrix.type: a|b.f16
        operands: {d: "out f16x2[8]"}
        <<: &impliedaligned
          .shape: *wmmashapes
          needs: ptx<6.3
          rules: [shape!=m16n16k16 => ptx6.1]
          tolerated: only PTX before 6.3 leaves out .aligned
      - syntax: *wmmaoldload
        .matrix.type: c.f16|f32
        operands: {d: "out packed(type)[type.bits/4]"}
        <<: *impliedaligned
    rules:
      - *sharedcta
      - type=s8|u8|s32 => sm_72
      - type=bf16 => ptx7.0 sm_80
      - &wmmasubbyte shape=m8n8k32|m8n8k128 => sm_75
      - &wmmawide shape=m16n16k8|m8n8k4 => ptx7.0 sm_80

  wmma.store:
    class: mma
    doc: Stores the warp's fragments of matrix D.
    leading: store d
    needs: sm_70
    effects: [writes space, convergent warp]
    operands: {a: addr, stride: u32|imm}
    .layout: row col
    .space: global shared shared::cta
    forms:
      - syntax: &wmmastore wmma.store.d.sync.aligned.layout.shape{.space}.type [a], b{, stride}
        needs: ptx6.3
        .shape.type: *wmmasums
        operands: {b: "packed(type)|exactimm[shape.m*shape.n*type.bits/1024]"}
      - syntax: *wmmastore
        needs: ptx6.3
        .shape.type: m8n8k4.f64
        operands: {b: "f64|imm[2]"}
      - syntax: wmma.store.d.sync.layout.shape{.space}.type [a], b{, stride}
        .type: f16 f32
        operands: {b: "packed(type)|exactimm[type.bits/4]"}
        <<: *impliedaligned
    rules: [*sharedcta, type=s32 => sm_72, *wmmasubbyte, *wmmawide]

  wmma.mma:
    class: mma
    doc: Computes D = A × B + C across a warp, on fragments from wmma.load.
    ordered: and xor popc
    needs: sm_70
    effects: *warp
    operands: &fragments
      d: out packed(dtype)[shape.m*shape.n*dtype.bits/1024]
      a: packed(atype)[shape.m*shape.k*atype.bits/1024]
      b: packed(btype)[shape.n*shape.k*btype.bits/1024]
      c: packed(ctype)|exactimm[shape.m*shape.n*ctype.bits/1024]
    .alayout: row col
    .blayout: row col
    forms:
      - syntax: wmma.mma.sync.aligned.alayout.blayout.shape.dtype.ctype{.satfinite} d, a, b, c
        needs: ptx6.3
        .shape: *wmmashapes
        .dtype.ctype: f16|f32.f16|f32
        operands: {a: "f16x2[8]", b: "f16x2[8]"}
        rules: [satfinite => ptx<6.5]
      - syntax: wmma.mma.sync.aligned.alayout.blayout.shape.dtype.atype.btype.ctype{.satfinite} d, a, b, c
        .shape: *wmmashapes
        .dtype.atype.btype.ctype: s32.s8.s8.s32 s32.u8.u8.s32
        needs: ptx6.3 sm_72
      - syntax: &wmma wmma.mma.sync.aligned.alayout.blayout.shape.dtype.atype.btype.ctype d, a, b, c
        .shape: *wmmashapes
        .dtype.atype.btype.ctype: f32.bf16.bf16.f32
        needs: ptx7.0 sm_80
      - syntax: *wmma
        needs: ptx6.3
        .shape: m16n16k8
        .dtype.atype.btype.ctype: f32.tf32.tf32.f32
      - syntax: wmma.mma.sync.aligned.alayout.blayout.shape{.rnd}.dtype.atype.btype.ctype d, a, b, c
        needs: ptx6.3
        .shape: m8n8k4
        <<: &doublefragments
          .rnd: $rounds
          .dtype.atype.btype.ctype: f64.f64.f64.f64
          operands:
            d: out f64[shape.m*shape.n/32]
            a: f64|imm[shape.m*shape.k/32]
            b: f64|imm[shape.n*shape.k/32]
            c: f64|imm[shape.m*shape.n/32]
      - syntax: wmma.mma.sync.aligned.alayout.blayout.shape.dtype.atype.btype.ctype{.satfinite} d, a, b, c
        needs: ptx6.3
        .alayout.blayout.shape: row.col.m8n8k32
        .dtype.atype.btype.ctype: s32.s4.s4.s32 s32.u4.u4.s32
      - syntax: wmma.mma.op.popc.sync.aligned.alayout.blayout.shape.dtype.atype.btype.ctype d, a, b, c
        needs: ptx6.3
        .op: xor and
        .alayout.blayout.shape: row.col.m8n8k128
        .dtype.atype.btype.ctype: s32.b1.b1.s32
      - syntax: wmma.mma.sync.alayout.blayout.shape.dtype.ctype{.satfinite} d, a, b, c
        .dtype.ctype: f16|f32.f16|f32
        operands: {a: "f16x2[8]", b: "f16x2[8]"}
        <<: *impliedaligned
    rules: [*wmmasubbyte, *wmmawide, &andpopc op=and => ptx7.1 sm_80]

  mma:
    class: mma
    doc: Computes D = A × B + C across a warp, on fragments whose layout is documented.
    ordered: and xor popc
    needs: ptx6.4 sm_70
    effects: *warp
    operands:
      <<: [*fragments, &scalefactors {scaleA: "b32[1]?", selectA: "u16|firstimm(0..3)|imm(0,1)[2]", scaleB: "b32[1]?", selectB: "u16|firstimm(0..3)|imm(0..3)[2]"}]
    .alayout: row
    .blayout: col
    forms:
      - syntax: &mma mma.sync.aligned.shape.alayout.blayout.dtype.atype.btype.ctype d, a, b, c
        .shape: m8n8k4
        .alayout: row col
        .blayout: row col
        .dtype.atype.btype.ctype: f16|f32.f16.f16.f16 f32.f16.f16.f32
        operands: {d: "out packed(dtype)[dtype.bits/4]", a: "f16x2[2]", b: "f16x2[2]", c: "packed(ctype)|exactimm[ctype.bits/4]"}
      - syntax: *mma
        .shape: m16n8k8 m16n8k16
        .dtype.atype.btype.ctype: f16.f16.f16.f16 f32.f16.f16.f32 f32.bf16.bf16.f32
        needs: ptx6.5 sm_75
        rules:
          - shape=m16n8k16 => ptx7.0 sm_80
          - atype=bf16 => ptx7.0 sm_80
      - syntax: *mma
        .shape: m16n8k4 m16n8k8
        .dtype.atype.btype.ctype: f32.tf32.tf32.f32
        needs: ptx7.0 sm_80
      - syntax: *mma
        .shape: m16n8k16 m16n8k32
        .dtype.ctype: f16.f16 f32.f32
        .atype: $fp8
        .btype: $fp8
        operands:
          a: packed(atype)|u32|f32[shape.k/8]
          b: packed(btype)|u32|f32[shape.k/16]
        needs: ptx8.4 sm_89
        rules:
          - shape=m16n8k16 => ptx8.7
          - dtype=f16 => ptx8.7
      - syntax: mma.sync.aligned.shape.alayout.blayout.kind.dtype.atype.btype.ctype d, a, b, c
        .shape: m16n8k32
        <<: &f8f6f4
          .kind: kind::f8f6f4
          .dtype.ctype: f16.f16 f32.f32
          .atype: $minifloats
          .btype: $minifloats
        operands: &bytefragments {a: "only(b32)[4]", b: "only(b32)[2]"}
      - syntax: &mmascaled mma.sync.aligned.shape.alayout.blayout.kind.block_scale{.scalevec}.dtype.atype.btype.ctype.stype d, a, b, c, scaleA, selectA, scaleB, selectB
        .shape: m16n8k32
        <<: &mxf8f6f4
          .kind: kind::mxf8f6f4
          .scalevec: scale_vec::1X
          .dtype.ctype.stype: f32.f32.ue8m0
          .atype: $minifloats
          .btype: $minifloats
        operands: *bytefragments
      - syntax: *mmascaled
        .shape: m16n8k64
        <<: &twoscales
          .kind: kind::mxf4 kind::mxf4nvf4
          .scalevec: scale_vec::2X
          .dtype.atype.btype.ctype: f32.e2m1.e2m1.f32
          .stype: ue8m0
          rules: [kind=kind::mxf4nvf4 => scalevec]
        operands:
          <<: [*bytefragments, &selecttwo {selectA: "u16|firstimm(0,2)|imm(0,1)[2]", selectB: "u16|firstimm(0,2)|imm(0..3)[2]"}]
      - syntax: mma.sync.aligned.shape.alayout.blayout.kind.block_scale.scalevec.dtype.atype.btype.ctype.stype d, a, b, c, scaleA, selectA, scaleB, selectB
        .shape: m16n8k64
        <<: &fourscales
          .kind: kind::mxf4nvf4
          .scalevec: scale_vec::4X
          .dtype.atype.btype.ctype: f32.e2m1.e2m1.f32
          .stype: ue8m0 ue4m3
          rules: [stype=ue8m0 => ptx9.1]
        operands:
          <<: [*bytefragments, &selectfour {selectA: "u16|firstimm(0)|imm(0,1)[2]", selectB: "u16|firstimm(0)|imm(0..3)[2]"}]
      - syntax: mma.sync.aligned.shape.alayout.blayout.dtype.atype.btype.ctype{.rnd} d, a, b, c
        .shape: m8n8k4 m16n8k4 m16n8k8 m16n8k16
        <<: *doublefragments
        needs: ptx7.0 sm_80
        rules: [shape!=m8n8k4 => ptx7.8 sm_90]
      - syntax: &mmaints mma.sync.aligned.shape.alayout.blayout{.satfinite}.dtype.atype.btype.ctype d, a, b, c
        .shape: m8n8k16 m16n8k16 m16n8k32
        .dtype.atype.btype.ctype: s32.u8|s8.u8|s8.s32
        needs: ptx6.5 sm_75
        rules: [shape!=m8n8k16 => ptx7.0 sm_80]
      - syntax: *mmaints
        .shape: m8n8k32 m16n8k32 m16n8k64
        .dtype.atype.btype.ctype: s32.u4|s4.u4|s4.s32
        needs: ptx6.5 sm_75
        rules: [shape!=m8n8k32 => ptx7.0 sm_80]
      - syntax: mma.sync.aligned.shape.alayout.blayout.dtype.atype.btype.ctype.op.popc d, a, b, c
        .shape: m8n8k128 m16n8k128 m16n8k256
        .dtype.atype.btype.ctype: s32.b1.b1.s32
        .op: xor and
        needs: ptx7.0 sm_75
        rules: [shape!=m8n8k128 => sm_80, *andpopc]
    rules:
      - &mmakind kind => sm_120a or sm_120f

  mma.sp:
    class: mma
    doc: Computes D = A × B + C across a warp, with half of A left out as its metadata says.
    sums: false
    leading: none
    needs: ptx7.1 sm_80
    effects: *warp
    operands: &sparsefragments
      <<: *fragments
      a: packed(atype)[shape.m*shape.k*atype.bits/2048]
      metadata: b32
      selector: imm(0..3)
    .alayout: row
    .blayout: col
    forms:
      - syntax: &mmasp mma.sp.sync.aligned.shape.alayout.blayout.dtype.atype.btype.ctype d, a, b, c, metadata, selector
        <<: &sparse4
          .shape.dtype.atype.btype.ctype: m16n8k16.f16.f16.f16.f16 m16n8k16.f32.f16.f16.f32 m16n8k16.f32.bf16.bf16.f32 m16n8k8.f32.tf32.tf32.f32
      - syntax: *mmasp
        <<: &sparse2
          .shape.dtype.atype.btype.ctype: m16n8k32.f16.f16.f16.f16 m16n8k32.f32.f16.f16.f32 m16n8k32.f32.bf16.bf16.f32 m16n8k16.f32.tf32.tf32.f32
          operands: {selector: imm(0..1)}
      - syntax: *mmasp
        <<: &sparsefp8
          .shape.dtype.atype.btype.ctype: m16n8k64.f32.e4m3|e5m2.e4m3|e5m2.f32
          operands: {metadata: u32, selector: imm(0)}
          needs: ptx8.4 sm_89
      - syntax: &mmaspints mma.sp.sync.aligned.shape.alayout.blayout{.satfinite}.dtype.atype.btype.ctype d, a, b, c, metadata, selector
        <<: &sparseints2
          .shape.dtype.atype.btype.ctype: m16n8k32.s32.u8|s8.u8|s8.s32 m16n8k64.s32.u4|s4.u4|s4.s32
          operands: {metadata: b32, selector: imm(0..1)}
      - syntax: *mmaspints
        <<: &sparseints1
          .shape.dtype.atype.btype.ctype: m16n8k64.s32.u8|s8.u8|s8.s32 m16n8k128.s32.u4|s4.u4|s4.s32
          operands: {metadata: b32, selector: imm(0)}

  mma.sp::ordered_metadata:
    class: mma
    go: MmaSpOrderedMetadata
    doc: Computes as mma.sp does, and faster, from metadata whose indices ascend.
    sums: false
    leading: none
    needs: ptx8.5 sm_80
    effects: *warp
    operands:
      <<: [*sparsefragments, *scalefactors]
      # CUTLASS writes the braces. ptxas rejects them in a form that it emulates on some target, so those take none.
      metadata: b32[1]?
    .alayout: row
    .blayout: col
    forms:
      - syntax: &mmaordered mma.sp::ordered_metadata.sync.aligned.shape.alayout.blayout.dtype.atype.btype.ctype d, a, b, c, metadata, selector
        <<: *sparse4
      - syntax: *mmaordered
        <<: *sparse2
      - syntax: *mmaordered
        <<: *sparsefp8
      - syntax: *mmaordered
        .shape.dtype.atype.btype.ctype: m16n8k64.f16.e4m3|e5m2.e4m3|e5m2.f16
        operands: {selector: imm(0)}
        needs: sm_120a or sm_120f
      - syntax: &mmaorderedints mma.sp::ordered_metadata.sync.aligned.shape.alayout.blayout{.satfinite}.dtype.atype.btype.ctype d, a, b, c, metadata, selector
        <<: *sparseints2
      - syntax: *mmaorderedints
        <<: *sparseints1
      - syntax: mma.sp::ordered_metadata.sync.aligned.shape.alayout.blayout.kind.dtype.atype.btype.ctype d, a, b, c, metadata, selector
        .shape: m16n8k64
        <<: *f8f6f4
        operands: &sparsebytes {a: "only(b32)[4]", b: "only(b32)[4]", selector: imm(0)}
      - syntax: &mmaorderedscaled mma.sp::ordered_metadata.sync.aligned.shape.alayout.blayout.kind.block_scale{.scalevec}.dtype.atype.btype.ctype.stype d, a, b, c, metadata, selector, scaleA, selectA, scaleB, selectB
        .shape: m16n8k64
        <<: *mxf8f6f4
        operands: *sparsebytes
      - syntax: *mmaorderedscaled
        .shape: m16n8k128
        <<: *twoscales
        operands: {<<: [*sparsebytes, *selecttwo]}
        needs: &sparsefp4 sm_120a or sm_121a
      - syntax: mma.sp::ordered_metadata.sync.aligned.shape.alayout.blayout.kind.block_scale.scalevec.dtype.atype.btype.ctype.stype d, a, b, c, metadata, selector, scaleA, selectA, scaleB, selectB
        .shape: m16n8k128
        <<: *fourscales
        operands: {<<: [*sparsebytes, *selectfour]}
        needs: *sparsefp4
    rules: [*mmakind]

  ldmatrix:
    class: mma
    doc: Loads one, two or four small matrices from shared memory as fragments for mma.
    ordered: b8x16 b6x16_p32 b4x16_p64
    needs: ptx6.5 sm_75
    effects: [reads shared, convergent warp]
    operands: {d: "out b32[num]", a: addr}
    .num: x1 x2 x4
    .space: shared shared::cta
    .packing: &packings b6x16_p32 b4x16_p64
    forms:
      - syntax: ldmatrix.sync.aligned.m8n8.num{.trans}{.space}.type=b16 d, [a]
      - syntax: ldmatrix.sync.aligned.m8n16.num{.space}.type=b8x16.packing d, [a]
        needs: $blackwell
      - syntax:
          - ldmatrix.sync.aligned.m16n16.num.trans{.space}.type=b8 d, [a]
          - ldmatrix.sync.aligned.m16n16.num.trans{.space}.type=b8x16.packing d, [a]
        .num: x1 x2
        operands: {d: "out b32[num*2]"}
        needs: $blackwell
      - syntax: ldmatrix.sync.aligned.m8n16.num{.space}.type=s8.stype=s4 d, [a]
        needs: ptx9.4 sm_90a or ptx9.4 sm_100f or ptx9.4 sm_110f or ptx9.4 sm_101f or ptx9.4 sm_120f
    rules: [*sharedcta]

  stmatrix:
    class: mma
    doc: Stores the fragments of one, two or four small matrices in shared memory.
    needs: ptx7.8 sm_90
    effects: [writes shared, convergent warp]
    operands: {a: addr, b: "b32[num]"}
    .num: x1 x2 x4
    .space: shared shared::cta
    forms:
      - syntax: stmatrix.sync.aligned.m8n8.num{.trans}{.space}.b16 [a], b
      - syntax: stmatrix.sync.aligned.m16n8.num.trans{.space}.b8 [a], b
        needs: $blackwell

  movmatrix:
    class: mma
    doc: Transposes an 8 × 8 matrix that is spread over a warp.
    needs: ptx7.8 sm_75
    effects: *warp
    operands: {d: out b32, a: b32}
    forms:
      - syntax: movmatrix.sync.aligned.m8n8.trans.b16 d, a

  # ---------------------------------------------------------------- Matrices in a warpgroup

  wgmma.mma_async:
    class: wgmma
    doc: Starts D = A × B + D across a warpgroup, with B, and perhaps A, in shared memory.
    implied: aligned
    ordered: and popc
    needs: ptx8.0 sm_90a
    effects: &wgmma [reads shared, async wgmma, convergent warpgroup]
    operands: &wgmmaoperands
      d: inout packed(dtype)[shape.n*dtype.bits/64]
      a: packed(atype)[4]
      aDesc: u64|imm
      bDesc: u64|imm
      scaleD: pred|imm(0,1)
      scaleA: imm(1,-1) default 1
      scaleB: imm(1,-1) default 1
      transA: imm(0,1) default 0
      transB: imm(0,1) default 0
    forms:
      - syntax:
          - wgmma.mma_async.sync.aligned.shape.dtype.atype.btype d, aDesc, bDesc, {!}scaleD, scaleA, scaleB, transA, transB
          - wgmma.mma_async.sync.aligned.shape.dtype.atype.btype d, a, bDesc, {!}scaleD, scaleA, scaleB, transB
        .shape: m64n{8..256/8}k16
        .dtype.atype.btype: f16|f32.f16.f16 f32.bf16.bf16
      - syntax: &wgmmascaled
          - wgmma.mma_async.sync.aligned.shape.dtype.atype.btype d, aDesc, bDesc, {!}scaleD, scaleA, scaleB
          - wgmma.mma_async.sync.aligned.shape.dtype.atype.btype d, a, bDesc, {!}scaleD, scaleA, scaleB
        .shape: m64n{8..256/8}k8
        .dtype.atype.btype: f32.tf32.tf32
      - syntax: *wgmmascaled
        .shape: m64n{8..256/8}k32
        .dtype.atype.btype: f16|f32.e4m3|e5m2.e4m3|e5m2
      - syntax:
          - wgmma.mma_async.sync.aligned.shape{.satfinite}.dtype.atype.btype d, aDesc, bDesc, {!}scaleD
          - wgmma.mma_async.sync.aligned.shape{.satfinite}.dtype.atype.btype d, a, bDesc, {!}scaleD
        .shape: m64n{8..32/8}k32 m64n{48..256/16}k32
        .dtype.atype.btype: s32.s8|u8.s8|u8
      - syntax:
          - wgmma.mma_async.sync.aligned.shape.dtype.atype.btype.op.popc d, aDesc, bDesc, {!}scaleD
          - wgmma.mma_async.sync.aligned.shape.dtype.atype.btype.op.popc d, a, bDesc, {!}scaleD
        .shape: m64n{8..32/8}k256 m64n{48..256/16}k256
        .dtype.atype.btype: s32.b1.b1
        .op: and
    rules: &mixedsigns
      - atype=s8 btype=u8 => ptx8.4
      - atype=u8 btype=s8 => ptx8.4

  wgmma.mma_async.sp:
    class: wgmma
    doc: Starts D = A × B + D across a warpgroup, with half of A left out as its metadata says.
    implied: aligned
    leading: mma_async
    needs: ptx8.2 sm_90a
    effects: *wgmma
    operands: {<<: *wgmmaoperands, metadata: "b32[1]?", selector: imm(0..1)}
    forms:
      - syntax:
          - wgmma.mma_async.sp.sync.aligned.shape.dtype.atype.btype d, aDesc, bDesc, metadata, selector, {!}scaleD, scaleA, scaleB, transA, transB
          - wgmma.mma_async.sp.sync.aligned.shape.dtype.atype.btype d, a, bDesc, metadata, selector, {!}scaleD, scaleA, scaleB, transB
        .shape: m64n{8..256/8}k32
        .dtype.atype.btype: f16|f32.f16.f16 f32.bf16.bf16
      - syntax: &wgmmasparse
          - wgmma.mma_async.sp.sync.aligned.shape.dtype.atype.btype d, aDesc, bDesc, metadata, selector, {!}scaleD, scaleA, scaleB
          - wgmma.mma_async.sp.sync.aligned.shape.dtype.atype.btype d, a, bDesc, metadata, selector, {!}scaleD, scaleA, scaleB
        .shape: m64n{8..256/8}k16
        .dtype.atype.btype: f32.tf32.tf32
      - syntax: *wgmmasparse
        .shape: m64n{8..256/8}k64
        .dtype.atype.btype: f16|f32.e4m3|e5m2.e4m3|e5m2
        operands: {selector: imm(0)}
      - syntax:
          - wgmma.mma_async.sp.sync.aligned.shape{.satfinite}.dtype.atype.btype d, aDesc, bDesc, metadata, selector, {!}scaleD
          - wgmma.mma_async.sp.sync.aligned.shape{.satfinite}.dtype.atype.btype d, a, bDesc, metadata, selector, {!}scaleD
        .shape: m64n{8..32/8}k64 m64n{48..256/16}k64
        .dtype.atype.btype: s32.s8|u8.s8|u8
        operands: {selector: imm(0)}
    rules: *mixedsigns

  wgmma.fence:
    class: wgmma
    doc: Orders earlier register accesses before the wgmma.mma_async that follow.
    implied: aligned
    <<: &wgmmawait
      needs: ptx8.0 sm_90a
      effects: [waits wgmma, convergent warpgroup]
    forms:
      - syntax: wgmma.fence.sync.aligned

  wgmma.commit_group:
    class: wgmma
    doc: Closes a group of wgmma.mma_async.
    implied: aligned
    <<: *wgmmawait
    forms:
      - syntax: wgmma.commit_group.sync.aligned

  wgmma.wait_group:
    class: wgmma
    doc: Waits until at most n of the newest groups of wgmma.mma_async are unfinished.
    implied: aligned
    needs: ptx8.0 sm_90a
    effects: [waits wgmma, orders, convergent warpgroup]
    operands: {n: imm(0..2147483647)}
    forms:
      - syntax: wgmma.wait_group.sync.aligned n

  # ---------------------------------------------------------------- Tensor memory

  tcgen05.alloc:
    class: tcgen05
    doc: Reserves columns of tensor memory, and writes their address to shared memory.
    <<: &grouped
      needs: $tmem
      uniform: ctagroup
      .ctagroup: *ctagroups
    effects: [writes shared, writes tmem, orders, convergent warp]
    operands: {dst: addr, columns: "u32|imm(32,64,128,256,512)"}
    forms:
      - syntax: tcgen05.alloc.ctagroup.sync.aligned{.shared::cta}.b32 [dst], columns
      - syntax: &exclusive tcgen05.alloc.exclusive.ctagroup.sync.aligned{.shared::cta}.b32 [dst], columns
        <<: &anycolumns {operands: {columns: u32|imm(32..512/32)}, needs: ptx9.4}
      - syntax: *exclusive
        <<: &morecolumns {operands: {columns: "imm(544,576)"}, needs: sm_107f}

  tcgen05.dealloc:
    class: tcgen05
    doc: Gives columns of tensor memory back.
    <<: *grouped
    effects: [writes tmem, orders, convergent warp]
    operands: {a: u32|imm, columns: "u32|imm(32,64,128,256,512)"}
    forms:
      - syntax: tcgen05.dealloc.ctagroup.sync.aligned.b32 a, columns
      - syntax: &unexclusive tcgen05.dealloc.exclusive.ctagroup.sync.aligned.b32 a, columns
        <<: *anycolumns
      - syntax: *unexclusive
        <<: *morecolumns

  tcgen05.relinquish_alloc_permit:
    class: tcgen05
    doc: Promises that the CTA will reserve no more tensor memory.
    <<: *grouped
    effects: [orders, convergent warp]
    forms:
      - syntax: tcgen05.relinquish_alloc_permit.ctagroup.sync.aligned

  tcgen05.ld:
    class: tcgen05
    doc: Starts a load from tensor memory into the warp's registers, and with .red also finds each lane's least or greatest value.
    leading: ld red spcompress
    ordered: f32 b2
    distinct: true
    needs: $tmem
    effects: [reads tmem, async tcgen05, convergent warp]
    operands: {d: "out b32[num]", reduced: out type, a: taddr, splitOffset: int}
    .num: &repeats x1 x2 x4 x8 x16 x32 x64 x128
    forms:
      - syntax: &tmemload tcgen05.ld.sync.aligned.tmemshape.num{.pack::16b}.b32 d, [a]
        .tmemshape: 32x32b 16x64b
      - syntax: *tmemload
        .tmemshape: 16x128b
        .num: x1 x2 x4 x8 x16 x32 x64
        operands: {d: "out b32[num*2]"}
      - syntax: *tmemload
        .tmemshape: 16x256b
        .num: x1 x2 x4 x8 x16 x32
        operands: {d: "out b32[num*4]"}
      - syntax: tcgen05.ld.sync.aligned.16x32bx2.num{.pack::16b}.b32 d, [a], splitOffset
      - syntax:
          - tcgen05.ld.red.sync.aligned.32x32b.num.op{.abs}{.NaN}.type d, reduced, [a]
          - tcgen05.ld.red.sync.aligned.16x32bx2.num.op{.abs}{.NaN}.type d, reduced, [a], splitOffset
        .num: x2 x4 x8 x16 x32 x64 x128
        .op: min max
        .type: f32 u32 s32
        needs: ptx8.8 sm_103f or ptx8.8 sm_110f or ptx8.8 sm_101f
        rules:
          - abs => type=f32
          - NaN => type=f32
      - syntax:
          - tcgen05.ld.spcompress.sync.aligned.32x32b.num.op.sp::2:4{.abs}.f32.b2 metadata, d, [a]
          - tcgen05.ld.red.spcompress.sync.aligned.32x32b.num.op.sp::2:4{.abs}{.NaN}.f32.b2 metadata, d, reduced, [a]
        .num: x4 x8 x16 x32 x64 x128
        .op: min max
        operands: {metadata: "out b32[num/32]", d: "out b32[num/2]"}
        needs: sm_107a

  tcgen05.st:
    class: tcgen05
    doc: Starts a store from the warp's registers into tensor memory.
    needs: $tmem
    effects: [writes tmem, async tcgen05, convergent warp]
    operands: {a: taddr, splitOffset: int, b: "b32[num]"}
    .num: *repeats
    forms:
      - syntax: &tmemstore tcgen05.st.sync.aligned.tmemshape.num{.unpack::16b}.b32 [a], b
        .tmemshape: 32x32b 16x64b
      - syntax: *tmemstore
        .tmemshape: 16x128b
        .num: x1 x2 x4 x8 x16 x32 x64
        operands: {b: "b32[num*2]"}
      - syntax: *tmemstore
        .tmemshape: 16x256b
        .num: x1 x2 x4 x8 x16 x32
        operands: {b: "b32[num*4]"}
      - syntax: tcgen05.st.sync.aligned.16x32bx2.num{.unpack::16b}.b32 [a], splitOffset, b

  tcgen05.wait:
    class: tcgen05
    doc: Waits for the thread's earlier loads from, or stores to, tensor memory.
    leading: wait::ld wait::st
    needs: $tmem
    effects: [waits tcgen05, orders, convergent warp]
    forms:
      - syntax: tcgen05.waitfor.sync.aligned
        .waitfor: wait::ld wait::st

  tcgen05.cp:
    class: tcgen05
    doc: Starts a copy of a matrix from shared memory into tensor memory.
    ordered: b8x16 b6x16_p32 b4x16_p64
    <<: *grouped
    effects: [reads shared, writes tmem, async tcgen05]
    operands: {dst: taddr, srcDesc: u64|imm}
    .packing: *packings
    forms:
      - syntax: tcgen05.cp.ctagroup.tmemshape{.b8x16.packing} [dst], srcDesc
        .tmemshape: 128x256b 4x256b 128x128b
      - syntax: tcgen05.cp.ctagroup.tmemshape.warps{.b8x16.packing} [dst], srcDesc
        .tmemshape.warps: 64x128b.warpx2::02_13|warpx2::01_23 32x128b.warpx4

  tcgen05.shift:
    class: tcgen05
    doc: Starts to move the rows of a matrix in tensor memory down by one.
    <<: *grouped
    needs: sm_100a or sm_103a or sm_107a or sm_110a or sm_101a
    effects: [reads tmem, writes tmem, async tcgen05]
    operands: {a: taddr}
    forms:
      - syntax: tcgen05.shift.ctagroup.down [a]

  tcgen05.mma:
    class: tcgen05
    doc: Starts D = A × B + D in tensor memory, from one thread, with shapes and types that iDesc gives.
    sums: false
    <<: *grouped
    effects: &tcgen05mma [reads shared, reads tmem, writes tmem, async tcgen05]
    operands: &tmemoperands
      <<: &tmemmatrices {d: taddr|only(b32), a: taddr|only(b32), aDesc: u64|imm, bDesc: u64|imm, iDesc: u32|imm, enableD: pred|imm}
      disabledLanes: b32[ctagroup*4]
      scaleD: imm(0..15)
      scaleA: taddr|only(b32)
      scaleB: taddr|only(b32)
      table: taddr|only(b32)
    .collector: &collectora collector::a::fill collector::a::use collector::a::lastuse collector::a::discard
    .collectorb: &collectorb collector::b::fill collector::b::use collector::b::lastuse collector::b::discard
    forms:
      - syntax:
          - tcgen05.mma.ctagroup.kind{.collector}{.collectorb} [d], aDesc, bDesc, iDesc{, disabledLanes}, {!}enableD{, scaleD}
          - tcgen05.mma.ctagroup.kind{.ashift}{.collector}{.collectorb} [d], [a], bDesc, iDesc{, disabledLanes}, {!}enableD{, scaleD}
        .kind: &unscaledkinds kind::f16 kind::tf32 kind::f8f6f4 kind::i8 kind::ti16
      - syntax:
          - tcgen05.mma.ctagroup.kind.block_scale{.scalevec}{.collector}{.collectorb} [d], aDesc, bDesc, iDesc, [scaleA], [scaleB], {!}enableD
          - tcgen05.mma.ctagroup.kind.block_scale{.scalevec}{.collector}{.collectorb} [d], [a], bDesc, iDesc, [scaleA], [scaleB], {!}enableD
        <<: &scaledkinds
          .kind: kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4
          .scalevec: scale_vec::1X scale_vec::2X scale_vec::4X block16 block32
      - syntax:
          - tcgen05.mma.ctagroup.kind::f8f6f4.decompress::lut::b{.collector}{.collectorb} [d], aDesc, bDesc, [table], iDesc{, disabledLanes}, {!}enableD
          - tcgen05.mma.ctagroup.kind::f8f6f4.decompress::lut::b{.collector}{.collectorb} [d], [a], bDesc, [table], iDesc{, disabledLanes}, {!}enableD
          - tcgen05.mma.ctagroup.kind::mxf8f6f4.block_scale.decompress::lut::b{.block32}{.collector}{.collectorb} [d], aDesc, bDesc, [table], iDesc, [scaleA], [scaleB], {!}enableD
          - tcgen05.mma.ctagroup.kind::mxf8f6f4.block_scale.decompress::lut::b{.block32}{.collector}{.collectorb} [d], [a], bDesc, [table], iDesc, [scaleA], [scaleB], {!}enableD
        needs: sm_107f
    rules: &tcgen05rules
      - &int8 kind=kind::i8 => sm_100a or sm_110a or sm_101a
      - &int16 kind=kind::ti16 => sm_107f
      - collectorb => sm_107f
      - kind=kind::mxf8f6f4 => scalevec=none|scale_vec::1X|block32
      - kind=kind::mxf4 => scalevec=none|scale_vec::2X|block32
      - kind=kind::mxf4nvf4 => scalevec=scale_vec::2X|scale_vec::4X|block16|block32 ptx8.7
      - scalevec=scale_vec::1X|scale_vec::2X|scale_vec::4X => sm_100a or sm_103a or sm_107a or sm_110a or sm_101a
      - scalevec=block16|block32 => ptx8.8
      - scaleD => kind=kind::f16|kind::tf32 sm_100f
      - ashift => collector!=collector::a::fill|collector::a::use

  tcgen05.mma.sp:
    class: tcgen05
    doc: Starts a tcgen05.mma with half of A left out as its metadata says.
    sums: false
    leading: mma
    <<: *grouped
    effects: *tcgen05mma
    operands: {<<: *tmemoperands, metadata: taddr|only(b32)}
    .collector: *collectora
    .collectorb: *collectorb
    forms:
      - syntax:
          - tcgen05.mma.sp.ctagroup.kind{.collector}{.collectorb} [d], aDesc, bDesc, [metadata], iDesc{, disabledLanes}, {!}enableD{, scaleD}
          - tcgen05.mma.sp.ctagroup.kind{.ashift}{.collector}{.collectorb} [d], [a], bDesc, [metadata], iDesc{, disabledLanes}, {!}enableD{, scaleD}
        .kind: *unscaledkinds
      - syntax:
          - tcgen05.mma.sp.ctagroup.kind.block_scale{.scalevec}{.collector}{.collectorb} [d], aDesc, bDesc, [metadata], iDesc, [scaleA], [scaleB], {!}enableD
          - tcgen05.mma.sp.ctagroup.kind.block_scale{.scalevec}{.collector}{.collectorb} [d], [a], bDesc, [metadata], iDesc, [scaleA], [scaleB], {!}enableD
        <<: *scaledkinds
        rules:
          - kind=kind::mxf4|kind::mxf4nvf4 => sm_100a or sm_103a or sm_107a or sm_110a or sm_101a
    rules: *tcgen05rules

  tcgen05.mma.ws:
    class: tcgen05
    go: Tcgen05MmaWS
    doc: Starts a tcgen05.mma that can keep B, the weights of a convolution, in a buffer.
    <<: &stationary
      sums: false
      needs: $tmem
      uniform: ctagroup
      effects: *tcgen05mma
      .ctagroup: cta_group::1
      .kind: *unscaledkinds
      .collector: collector::b{0..3}::fill collector::b{0..3}::use collector::b{0..3}::lastuse collector::b{0..3}::discard
      rules: [*int8, *int16]
    operands: {<<: *tmemmatrices, zeroColumns: u64|imm}
    forms:
      - syntax:
          - tcgen05.mma.ws.ctagroup.kind{.collector} [d], aDesc, bDesc, iDesc, {!}enableD{, zeroColumns}
          - tcgen05.mma.ws.ctagroup.kind{.collector} [d], [a], bDesc, iDesc, {!}enableD{, zeroColumns}

  tcgen05.mma.ws.sp:
    class: tcgen05
    go: Tcgen05MmaWSSp
    doc: Starts a tcgen05.mma.ws with half of A left out as its metadata says.
    leading: mma ws
    <<: *stationary
    operands: {<<: *tmemmatrices, metadata: taddr|only(b32), zeroColumns: u64|imm}
    forms:
      - syntax:
          - tcgen05.mma.ws.sp.ctagroup.kind{.collector} [d], aDesc, bDesc, [metadata], iDesc, {!}enableD{, zeroColumns}
          - tcgen05.mma.ws.sp.ctagroup.kind{.collector} [d], [a], bDesc, [metadata], iDesc, {!}enableD{, zeroColumns}

  tcgen05.fence:
    class: tcgen05
    doc: Orders tensor memory work before, or after, a synchronisation between threads.
    needs: $tmem
    effects: [waits tcgen05, orders]
    forms:
      - syntax: tcgen05.threadsync
        .threadsync: fence::before_thread_sync fence::after_thread_sync

  tcgen05.commit:
    class: tcgen05
    doc: Arrives at an mbarrier once the thread's earlier multiplications, copies and shifts finish.
    <<: *grouped
    effects: [waits tcgen05, writes shared, orders]
    operands: {mbar: addr, ctaMask: u16|imm(0..65535), ctaMask32: u32|$mask32 if multicast::cluster::32b}
    forms:
      - syntax: tcgen05.commit.ctagroup.mbarrier::arrive::one{.sync_restrict::shared::read::mma::a}{.shared::cluster}{.multicast::cluster}{.multicast::cluster::16b}{.multicast::cluster::32b}.b64 [mbar]{, ctaMask}{, ctaMask32}
    rules: [*masked, *mask, *mask16, *mask32, restrict => sm_107f]

  # ---------------------------------------------------------------- Video

  vadd:
    class: video
    doc: Adds two chosen bytes, halves or words, then may combine or merge the result with c.
    <<: &scalarvideo
      <<: &selected
        sums: false
        needs: ptx2.0 sm_20
        operands: {d: out u32, a: u32|imm, b: u32|imm, c: u32|imm}
        .atype: u32 s32
        .btype: u32 s32
        .asel: &parts b0 b1 b2 b3 h0 h1
        .bsel: *parts
      .dtype: u32 s32
      .dsel: *parts
      .op: add min max
    forms:
      - syntax:
          - vadd.dtype.atype.btype{.sat} d, a{.asel}, b{.bsel}
          - vadd.dtype.atype.btype{.sat}.op d, a{.asel}, b{.bsel}, c
          - vadd.dtype.atype.btype{.sat} d.dsel, a{.asel}, b{.bsel}, c

  vsub:
    class: video
    doc: Subtracts two chosen bytes, halves or words, then may combine or merge the result with c.
    <<: *scalarvideo
    forms:
      - syntax:
          - vsub.dtype.atype.btype{.sat} d, a{.asel}, b{.bsel}
          - vsub.dtype.atype.btype{.sat}.op d, a{.asel}, b{.bsel}, c
          - vsub.dtype.atype.btype{.sat} d.dsel, a{.asel}, b{.bsel}, c

  vabsdiff:
    class: video
    doc: Gives the distance between two chosen bytes, halves or words, then may combine or merge the result with c.
    <<: *scalarvideo
    forms:
      - syntax:
          - vabsdiff.dtype.atype.btype{.sat} d, a{.asel}, b{.bsel}
          - vabsdiff.dtype.atype.btype{.sat}.op d, a{.asel}, b{.bsel}, c
          - vabsdiff.dtype.atype.btype{.sat} d.dsel, a{.asel}, b{.bsel}, c

  vmin:
    class: video
    doc: Gives the lesser of two chosen bytes, halves or words, then may combine or merge the result with c.
    <<: *scalarvideo
    forms:
      - syntax:
          - vmin.dtype.atype.btype{.sat} d, a{.asel}, b{.bsel}
          - vmin.dtype.atype.btype{.sat}.op d, a{.asel}, b{.bsel}, c
          - vmin.dtype.atype.btype{.sat} d.dsel, a{.asel}, b{.bsel}, c

  vmax:
    class: video
    doc: Gives the greater of two chosen bytes, halves or words, then may combine or merge the result with c.
    <<: *scalarvideo
    forms:
      - syntax:
          - vmax.dtype.atype.btype{.sat} d, a{.asel}, b{.bsel}
          - vmax.dtype.atype.btype{.sat}.op d, a{.asel}, b{.bsel}, c
          - vmax.dtype.atype.btype{.sat} d.dsel, a{.asel}, b{.bsel}, c

  vshl:
    class: video
    doc: Shifts a chosen byte, half or word left, then may combine or merge the result with c.
    <<: *scalarvideo
    .btype: u32
    .bound: clamp wrap
    forms:
      - syntax:
          - vshl.dtype.atype.btype{.sat}.bound d, a{.asel}, b{.bsel}
          - vshl.dtype.atype.btype{.sat}.bound.op d, a{.asel}, b{.bsel}, c
          - vshl.dtype.atype.btype{.sat}.bound d.dsel, a{.asel}, b{.bsel}, c

  vshr:
    class: video
    doc: Shifts a chosen byte, half or word right, then may combine or merge the result with c.
    <<: *scalarvideo
    .btype: u32
    .bound: clamp wrap
    forms:
      - syntax:
          - vshr.dtype.atype.btype{.sat}.bound d, a{.asel}, b{.bsel}
          - vshr.dtype.atype.btype{.sat}.bound.op d, a{.asel}, b{.bsel}, c
          - vshr.dtype.atype.btype{.sat}.bound d.dsel, a{.asel}, b{.bsel}, c

  vmad:
    class: video
    doc: Multiplies two chosen bytes, halves or words and adds c, then may scale the result down.
    <<: *selected
    .dtype: u32 s32
    .scale: shr7 shr15
    forms:
      - syntax:  # Either the product or c can be negated, not both.
          - vmad.dtype.atype.btype{.sat}{.scale} d, {-}a{.asel}, {-}b{.bsel}, c
          - vmad.dtype.atype.btype{.sat}{.scale} d, a{.asel}, b{.bsel}, {-}c
          - vmad.dtype.atype.btype.po{.sat}{.scale} d, a{.asel}, b{.bsel}, c

  vset:
    class: video
    doc: Compares two chosen bytes, halves or words, then may combine or merge the answer with c.
    <<: *selected
    .cmp: $ordered
    .dsel: *parts
    .op: add min max
    forms:
      - syntax:
          - vset.atype.btype.cmp d, a{.asel}, b{.bsel}
          - vset.atype.btype.cmp.op d, a{.asel}, b{.bsel}, c
          - vset.atype.btype.cmp d.dsel, a{.asel}, b{.bsel}, c

  vadd2:
    class: video
    doc: Adds two pairs of halves, and merges the results with c or adds them to it.
    <<: &twoway
      sums: false
      needs: ptx3.0 sm_30
      operands: &simd {d: out u32, a: u32, b: u32, c: u32}
      .atype: u32 s32
      .btype: u32 s32
      .dsel: h0 h1 h10
      .asel: h[0-3][0-3]
      .bsel: h[0-3][0-3]
    forms:
      - syntax:
          - vadd2.dtype.atype.btype{.sat} d{.dsel}, a{.asel}, b{.bsel}, c
          - vadd2.dtype.atype.btype.add d{.dsel}, a{.asel}, b{.bsel}, c
        .dtype: u32 s32

  vsub2:
    class: video
    doc: Subtracts two pairs of halves, and merges the results with c or adds them to it.
    <<: *twoway
    forms:
      - syntax:
          - vsub2.dtype.atype.btype{.sat} d{.dsel}, a{.asel}, b{.bsel}, c
          - vsub2.dtype.atype.btype.add d{.dsel}, a{.asel}, b{.bsel}, c
        .dtype: u32 s32

  vavrg2:
    class: video
    doc: Averages two pairs of halves, and merges the results with c or adds them to it.
    <<: *twoway
    forms:
      - syntax:
          - vavrg2.dtype.atype.btype{.sat} d{.dsel}, a{.asel}, b{.bsel}, c
          - vavrg2.dtype.atype.btype.add d{.dsel}, a{.asel}, b{.bsel}, c
        .dtype: u32 s32

  vabsdiff2:
    class: video
    doc: Gives the distance within each of two pairs of halves, and merges the results with c or adds them to it.
    <<: *twoway
    forms:
      - syntax:
          - vabsdiff2.dtype.atype.btype{.sat} d{.dsel}, a{.asel}, b{.bsel}, c
          - vabsdiff2.dtype.atype.btype.add d{.dsel}, a{.asel}, b{.bsel}, c
        .dtype: u32 s32

  vmin2:
    class: video
    doc: Gives the lesser in each of two pairs of halves, and merges the results with c or adds them to it.
    <<: *twoway
    forms:
      - syntax:
          - vmin2.dtype.atype.btype{.sat} d{.dsel}, a{.asel}, b{.bsel}, c
          - vmin2.dtype.atype.btype.add d{.dsel}, a{.asel}, b{.bsel}, c
        .dtype: u32 s32

  vmax2:
    class: video
    doc: Gives the greater in each of two pairs of halves, and merges the results with c or adds them to it.
    <<: *twoway
    forms:
      - syntax:
          - vmax2.dtype.atype.btype{.sat} d{.dsel}, a{.asel}, b{.bsel}, c
          - vmax2.dtype.atype.btype.add d{.dsel}, a{.asel}, b{.bsel}, c
        .dtype: u32 s32

  vset2:
    class: video
    doc: Compares two pairs of halves, and merges the results with c or adds them to it.
    <<: *twoway
    forms:
      - syntax: vset2.atype.btype.cmp{.add} d{.dsel}, a{.asel}, b{.bsel}, c
        .cmp: $ordered

  vadd4:
    class: video
    doc: Adds four pairs of bytes, and merges the results with c or adds them to it.
    <<: &fourway
      sums: false
      needs: ptx3.0 sm_30
      operands: *simd
      .atype: u32 s32
      .btype: u32 s32
      .dsel: b0 b1 b10 b2 b20 b21 b210 b3 b30 b31 b310 b32 b320 b321 b3210
      .asel: b[0-7][0-7][0-7][0-7]
      .bsel: b[0-7][0-7][0-7][0-7]
    forms:
      - syntax:
          - vadd4.dtype.atype.btype{.sat} d{.dsel}, a{.asel}, b{.bsel}, c
          - vadd4.dtype.atype.btype.add d{.dsel}, a{.asel}, b{.bsel}, c
        .dtype: u32 s32

  vsub4:
    class: video
    doc: Subtracts four pairs of bytes, and merges the results with c or adds them to it.
    <<: *fourway
    forms:
      - syntax:
          - vsub4.dtype.atype.btype{.sat} d{.dsel}, a{.asel}, b{.bsel}, c
          - vsub4.dtype.atype.btype.add d{.dsel}, a{.asel}, b{.bsel}, c
        .dtype: u32 s32

  vavrg4:
    class: video
    doc: Averages four pairs of bytes, and merges the results with c or adds them to it.
    <<: *fourway
    forms:
      - syntax:
          - vavrg4.dtype.atype.btype{.sat} d{.dsel}, a{.asel}, b{.bsel}, c
          - vavrg4.dtype.atype.btype.add d{.dsel}, a{.asel}, b{.bsel}, c
        .dtype: u32 s32

  vabsdiff4:
    class: video
    doc: Gives the distance within each of four pairs of bytes, and merges the results with c or adds them to it.
    <<: *fourway
    forms:
      - syntax:
          - vabsdiff4.dtype.atype.btype{.sat} d{.dsel}, a{.asel}, b{.bsel}, c
          - vabsdiff4.dtype.atype.btype.add d{.dsel}, a{.asel}, b{.bsel}, c
        .dtype: u32 s32

  vmin4:
    class: video
    doc: Gives the lesser in each of four pairs of bytes, and merges the results with c or adds them to it.
    <<: *fourway
    forms:
      - syntax:
          - vmin4.dtype.atype.btype{.sat} d{.dsel}, a{.asel}, b{.bsel}, c
          - vmin4.dtype.atype.btype.add d{.dsel}, a{.asel}, b{.bsel}, c
        .dtype: u32 s32

  vmax4:
    class: video
    doc: Gives the greater in each of four pairs of bytes, and merges the results with c or adds them to it.
    <<: *fourway
    forms:
      - syntax:
          - vmax4.dtype.atype.btype{.sat} d{.dsel}, a{.asel}, b{.bsel}, c
          - vmax4.dtype.atype.btype.add d{.dsel}, a{.asel}, b{.bsel}, c
        .dtype: u32 s32

  vset4:
    class: video
    doc: Compares four pairs of bytes, and merges the results with c or adds them to it.
    <<: *fourway
    forms:
      - syntax: vset4.atype.btype.cmp{.add} d{.dsel}, a{.asel}, b{.bsel}, c
        .cmp: $ordered
