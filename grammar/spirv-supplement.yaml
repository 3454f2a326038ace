# What the Khronos JSON grammars do not say. A name that a grammar lacks is
# passed over, so this one file serves older and newer revisions too.

# How each operand kind outside the enums is encoded. Any other kind of the
# category Id is a plain id; any other of the category Literal is an error.
encodings:
  IdResultType: ResultType
  IdResult: Result
  LiteralInteger: Integer
  LiteralFloat: Float
  LiteralString: String
  LiteralContextDependentNumber: Number # as wide as the result type
  LiteralExtInstInteger: ExtInstruction # that instruction's operands follow
  LiteralSpecConstantOpInteger: Opcode # that opcode's operands follow, less type and result

# Pairs whose literal is as wide as the type of the instruction's first operand.
cases: [PairLiteralIntegerIdRef]

# Below, an instruction is selected by its name, else by a prefix that ends in *,
# else by "class" and its class.

# Where an instruction stands in a module. The default is Function.
sections:
  Capabilities: [OpCapability, OpConditionalCapabilityINTEL]
  Extensions: [OpExtension, OpConditionalExtensionINTEL]
  Imports: [OpExtInstImport]
  MemoryModel: [OpMemoryModel]
  SamplerAddressing: [OpSamplerImageAddressingModeNV]
  EntryPoints: [OpEntryPoint, OpConditionalEntryPointINTEL]
  ExecutionModes: [OpExecutionMode, OpExecutionModeId]
  Sources: [OpString, OpSource, OpSourceContinued, OpSourceExtension]
  Names: [OpName, OpMemberName]
  Processes: [OpModuleProcessed]
  Annotations: [class Annotation, OpAliasDomainDeclINTEL, OpAliasScopeDeclINTEL, OpAliasScopeListDeclINTEL]
  Globals: [OpType*, OpConstant*, OpSpecConstant*, OpGraphConstantARM, class Type-Declaration, class Constant-Creation]
  Graphs: [class Graph]
  Anywhere:
    - OpVariable
    - OpUntypedVariableKHR
    - OpUndef
    - OpPoisonKHR
    - OpLine
    - OpNoLine
    - OpExtInst
    - OpExtInstWithForwardRefsKHR
    - OpAsmTargetINTEL
    - OpAsmINTEL
    - OpConditionalCopyObjectINTEL

# An instruction has at most one of these traits.
traits:
  DeclaresType: [OpType*, class Type-Declaration]
  DeclaresConstant: [OpConstant*, class Constant-Creation]
  DeclaresSpecConstant: [OpSpecConstant*]
  EndsBlock:
    - OpBranch
    - OpBranchConditional
    - OpSwitch
    - OpReturn
    - OpReturnValue
    - OpUnreachable
    - OpKill
    - OpTerminateInvocation
    - OpIgnoreIntersectionKHR
    - OpTerminateRayKHR
    - OpEmitMeshTasksEXT
    - OpAbortKHR
  Specializable: [ # OpSpecConstantOp may name it
    OpAccessChain, OpBitcast, OpBitwiseAnd, OpBitwiseOr, OpBitwiseXor, OpCompositeExtract, OpCompositeInsert,
    OpConvertFToS, OpConvertFToU, OpConvertPtrToU, OpConvertSToF, OpConvertUToF, OpConvertUToPtr,
    OpCooperativeMatrixLengthKHR, OpCooperativeMatrixLengthNV, OpFAdd, OpFConvert, OpFDiv, OpFMod, OpFMul, OpFNegate,
    OpFRem, OpFSub, OpGenericCastToPtr, OpIAdd, OpIEqual, OpIMul, OpINotEqual, OpISub, OpInBoundsAccessChain,
    OpInBoundsPtrAccessChain, OpLogicalAnd, OpLogicalEqual, OpLogicalNot, OpLogicalNotEqual, OpLogicalOr, OpNot,
    OpPtrAccessChain, OpPtrCastToGeneric, OpQuantizeToF16, OpSConvert, OpSDiv, OpSGreaterThan, OpSGreaterThanEqual,
    OpSLessThan, OpSLessThanEqual, OpSMod, OpSNegate, OpSRem, OpSelect, OpShiftLeftLogical, OpShiftRightArithmetic,
    OpShiftRightLogical, OpUConvert, OpUDiv, OpUGreaterThan, OpUGreaterThanEqual, OpULessThan, OpULessThanEqual, OpUMod,
    OpUntypedAccessChainKHR, OpUntypedInBoundsAccessChainKHR, OpUntypedInBoundsPtrAccessChainKHR, OpUntypedPtrAccessChainKHR,
    OpVectorShuffle]

# Go names for an instruction's last operand, where the grammar's name makes a poor one.
lastFields:
  OpPhi: Incoming
  OpSwitch: Cases
  OpTypeOpaque: Name

# Sizes of types that need any one of some capabilities, the most general first.
# They hold where the type has no optional operand: an FPEncoding has its own needs.
sizes:
  - instruction: OpTypeInt
    operand: Width
    values: [8]
    capabilities:
      - Int8
      - StorageBuffer8BitAccess
      - UniformAndStorageBuffer8BitAccess
      - StoragePushConstant8
      - WorkgroupMemoryExplicitLayout8BitAccessKHR
  - instruction: OpTypeInt
    operand: Width
    values: [16]
    capabilities:
      - Int16
      - StorageBuffer16BitAccess
      - UniformAndStorageBuffer16BitAccess
      - StoragePushConstant16
      - StorageInputOutput16
      - WorkgroupMemoryExplicitLayout16BitAccessKHR
  - {instruction: OpTypeInt, operand: Width, values: [64], capabilities: [Int64]}
  - instruction: OpTypeFloat
    operand: Width
    values: [16]
    capabilities:
      - Float16
      - Float16Buffer
      - StorageBuffer16BitAccess
      - UniformAndStorageBuffer16BitAccess
      - StoragePushConstant16
      - StorageInputOutput16
      - WorkgroupMemoryExplicitLayout16BitAccessKHR
  - {instruction: OpTypeFloat, operand: Width, values: [64], capabilities: [Float64]}
  - {instruction: OpTypeVector, operand: Component Count, values: [8, 16], capabilities: [Vector16, LongVectorEXT]}

# Where spirv-val asks for less than the grammar does. A check follows it; inference does not.
# It also takes an instruction's capability as proof of its version or extension, except for these:
versionChecked: [OpTerminateInvocation]
# These need no capability. An enumerant is written as its kind and its name.
capabilityUnchecked: [BuiltIn PointSize, BuiltIn ClipDistance, BuiltIn CullDistance, DebugModuleINTEL]
# With one of these extensions, what it lists needs no capability. A size is written as its instruction and its value.
waivers:
  SPV_AMD_gpu_shader_half_float: [OpTypeFloat 16]
  SPV_AMD_gpu_shader_half_float_fetch: [OpTypeFloat 16]
  SPV_AMD_gpu_shader_int16: [OpTypeInt 16]
  SPV_AMD_shader_ballot:
    - GroupOperation Reduce
    - GroupOperation InclusiveScan
    - GroupOperation ExclusiveScan
    - OpGroupIAddNonUniformAMD
    - OpGroupFAddNonUniformAMD
    - OpGroupFMinNonUniformAMD
    - OpGroupUMinNonUniformAMD
    - OpGroupSMinNonUniformAMD
    - OpGroupFMaxNonUniformAMD
    - OpGroupUMaxNonUniformAMD
    - OpGroupSMaxNonUniformAMD

# What importing any set whose name has this prefix needs. Tools may ignore such sets.
nonSemantic:
  prefix: NonSemantic.
  version: "1.6"
  extension: SPV_KHR_non_semantic_info

# Extended instruction sets, by the middle of their file's name.
#   import    what OpExtInstImport names
#   prefix    in place of that, what comes before the grammar's version, or else its revision; other revisions start with it too
#   anywhere  its instructions may stand outside functions, as all non-semantic ones may
#   numbered  Khronos's assembly text has numbers for its instructions, not names
sets:
  arm.experimental-ml-operations: {package: armml, prefix: Arm.ExperimentalMLOperations.}
  arm.motion-engine.100: {package: motionengine, import: Arm.MotionEngine.100}
  debuginfo: {package: debuginfo, import: DebugInfo, anywhere: true}
  glsl.std.450: {package: glsl, import: GLSL.std.450}
  nonsemantic.clspvreflection: {package: clspvreflection, prefix: NonSemantic.ClspvReflection.}
  nonsemantic.debugbreak: {package: debugbreak, import: NonSemantic.DebugBreak, numbered: true}
  nonsemantic.debugprintf: {package: debugprintf, import: NonSemantic.DebugPrintf}
  nonsemantic.graph.debuginfo: {package: graphdebuginfo, prefix: NonSemantic.Graph.DebugInfo.}
  nonsemantic.shader.debuginfo: {package: shaderdebuginfo, prefix: NonSemantic.Shader.DebugInfo.}
  nonsemantic.shader.debuginfo.100: {package: shaderdebuginfo100, import: NonSemantic.Shader.DebugInfo.100}
  nonsemantic.vkspreflection: {package: vkspreflection, prefix: NonSemantic.VkspReflection.}
  opencl.debuginfo.100: {package: opencldebuginfo, import: OpenCL.DebugInfo.100, anywhere: true}
  opencl.std.100: {package: opencl, import: OpenCL.std}
  spv-amd-gcn-shader: {package: amdgcn, import: SPV_AMD_gcn_shader}
  spv-amd-shader-ballot: {package: amdballot, import: SPV_AMD_shader_ballot}
  spv-amd-shader-explicit-vertex-parameter: {package: amdvertex, import: SPV_AMD_shader_explicit_vertex_parameter}
  spv-amd-shader-trinary-minmax: {package: amdminmax, import: SPV_AMD_shader_trinary_minmax}
  tosa.001000.1: {package: tosa, import: TOSA.001000.1}
