//! The SPIR-V workloads on rspirv. Types and repeated constants are kept in variables, which is its quickest use.

use peers::Request;
use rspirv::binary::{Assemble, Consumer, ParseAction, parse_bytes};
use rspirv::dr::{self, Builder, Operand};
use rspirv::spirv::*;

type Built<T> = Result<T, dr::Error>;

fn begin_shader() -> Built<(Builder, Word, Word)> {
    let mut b = Builder::new();
    b.set_version(1, 3);
    b.capability(Capability::Shader);
    b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
    let void = b.type_void();
    let signature = b.type_function(void, []);
    let main = b.begin_function(void, None, FunctionControl::NONE, signature)?;
    let block = b.begin_block(None)?;
    Ok((b, main, block))
}

fn end_shader(mut b: Builder, main: Word, threads: u32, interface: &[Word]) -> Built<Vec<u32>> {
    b.ret()?;
    b.end_function()?;
    b.entry_point(ExecutionModel::GLCompute, main, "main", interface);
    b.execution_mode(main, ExecutionMode::LocalSize, [threads, 1, 1]);
    Ok(b.module().assemble())
}

/// workload.SPIRVHelpers.
fn steps(n: usize) -> Built<Vec<u32>> {
    let (mut b, main, _) = begin_shader()?;
    let float = b.type_float(32, None);
    let one = b.constant_bit32(float, 1f32.to_bits());
    let pointer = b.type_pointer(None, StorageClass::Function, float);
    let variable = b.variable(pointer, None, StorageClass::Function, None);
    b.store(variable, one, None, [])?;
    for _ in 0..n {
        let x = b.load(float, None, variable, None, [])?;
        let sum = b.f_add(float, None, x, one)?;
        let product = b.f_mul(float, None, sum, x)?;
        let difference = b.f_sub(float, None, product, sum)?;
        b.store(variable, difference, None, [])?;
    }
    end_shader(b, main, 1, &[])
}

struct Kernel {
    b: Builder,
    float: Word,
    element: Word,
    zero: Word,
}

impl Kernel {
    fn global(&mut self, class: StorageClass, pointee: Word) -> Word {
        let (pointer, id) = (self.b.type_pointer(None, class, pointee), self.b.id());
        let variable = dr::Instruction::new(Op::Variable, Some(pointer), Some(id), vec![Operand::StorageClass(class)]);
        self.b.insert_types_global_values(dr::InsertPoint::End, variable);
        id
    }

    fn buffer(&mut self, array: Word, binding: u32) -> Word {
        let block = self.b.id();
        self.b.type_struct_id(Some(block), [array]);
        self.b.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
        self.b.decorate(block, Decoration::Block, []);
        let buffer = self.global(StorageClass::StorageBuffer, block);
        self.b.decorate(buffer, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
        self.b.decorate(buffer, Decoration::Binding, [Operand::LiteralBit32(binding)]);
        buffer
    }

    fn builtin(&mut self, builtin: BuiltIn, pointee: Word) -> Word {
        let variable = self.global(StorageClass::Input, pointee);
        self.b.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(builtin)]);
        variable
    }

    fn load(&mut self, pointer: Word) -> Built<Word> {
        self.b.load(self.float, None, pointer, None, [])
    }

    fn load_element(&mut self, buffer: Word, i: Word) -> Built<Word> {
        let pointer = self.b.access_chain(self.element, None, buffer, [self.zero, i])?;
        self.load(pointer)
    }

    fn store_element(&mut self, buffer: Word, i: Word, value: Word) -> Built<()> {
        let pointer = self.b.access_chain(self.element, None, buffer, [self.zero, i])?;
        self.b.store(pointer, value, None, [])
    }

    fn go(&mut self, target: Word, next: Word) -> Built<Word> {
        self.b.branch(target)?;
        self.b.begin_block(Some(next))
    }

    fn fork(&mut self, condition: Word, yes: Word, no: Word) -> Built<Word> {
        self.b.branch_conditional(condition, yes, no, [])?;
        self.b.begin_block(Some(yes))
    }
}

/// workload.Mix.SPIRV.
fn mix(pieces: &str) -> Built<Vec<u32>> {
    let (mut b, main, mut block) = begin_shader()?;
    let (float, uint, glsl) = (b.type_float(32, None), b.type_int(32, 0), b.ext_inst_import("GLSL.std.450"));
    let boolean = if pieces.contains(['b', 'l']) { b.type_bool() } else { 0 };
    let (element, local) = (b.type_pointer(None, StorageClass::StorageBuffer, float), b.type_pointer(None, StorageClass::Function, float));
    let [zero, fifteen, threads] = [0, 15, 256].map(|n| b.constant_bit32(uint, n));
    let one = if pieces.contains('l') { b.constant_bit32(uint, 1) } else { 0 };
    let ([workgroup, semantics, last], shared) = match pieces.contains('s') {
        true => ([2, 264, 255].map(|n| b.constant_bit32(uint, n)), b.type_pointer(None, StorageClass::Workgroup, float)),
        false => ([0; 3], 0),
    };
    let (array, floats, triple) = (b.id(), b.type_array(float, threads), b.type_vector(uint, 3));
    // Ours declares the array both with and without its stride.
    b.type_runtime_array(float);
    b.type_runtime_array_id(Some(array), float);
    b.decorate(array, Decoration::ArrayStride, [Operand::LiteralBit32(4)]);
    let k = &mut Kernel { b, float, element, zero };
    let [x, y, out] = [0, 1, 2].map(|binding| k.buffer(array, binding));
    let tile = k.global(StorageClass::Workgroup, floats);
    let inputs = [k.builtin(BuiltIn::GlobalInvocationId, triple), k.builtin(BuiltIn::LocalInvocationIndex, uint)];
    let (sum, nothing) = (k.b.variable(local, None, StorageClass::Function, None), k.b.constant_bit32(float, 0));
    let place = k.b.load(triple, None, inputs[0], None, [])?;
    let (i, lane) = (k.b.composite_extract(uint, None, place, [0])?, k.b.load(uint, None, inputs[1], None, [])?);
    let n = k.b.array_length(uint, None, x, 0)?;
    k.b.store(sum, nothing, None, [])?;
    for (number, piece) in pieces.chars().enumerate() {
        let (offset, scale) = (k.b.constant_bit32(uint, 1000 + number as u32), k.b.constant_bit32(float, (number as f32 + 0.5).to_bits()));
        match piece {
            'a' => {
                let product = k.b.i_mul(uint, None, i, offset)?;
                let hash = k.b.i_add(uint, None, product, lane)?;
                let high = k.b.shift_right_logical(uint, None, hash, fifteen)?;
                let mixed = k.b.bitwise_xor(uint, None, hash, high)?;
                let j = k.b.u_mod(uint, None, mixed, n)?;
                let (a, b) = (k.load_element(x, j)?, k.load_element(y, i)?);
                let t = k.b.f_mul(float, None, a, scale)?;
                let (t, bias) = (k.b.f_add(float, None, t, b)?, k.b.convert_u_to_f(float, None, j)?);
                let t = k.b.f_sub(float, None, t, bias)?;
                let (t, least) = (k.b.f_div(float, None, t, scale)?, k.b.f_negate(float, None, a)?);
                const N_MAX: u32 = 80;
                let (t, before) = (k.b.ext_inst(float, None, glsl, N_MAX, [Operand::IdRef(t), Operand::IdRef(least)])?, k.load(sum)?);
                let t = k.b.f_add(float, None, t, before)?;
                k.store_element(out, i, t)?;
            }
            'b' => {
                let [inside, after, yes, no, joined] = [(); 5].map(|_| k.b.id());
                let j = k.b.i_add(uint, None, i, offset)?;
                let within = k.b.u_less_than(boolean, None, j, n)?;
                k.b.selection_merge(after, SelectionControl::NONE)?;
                k.fork(within, inside, after)?;
                let (a, low) = (k.load_element(x, j)?, k.b.u_less_than(boolean, None, lane, offset)?);
                k.b.selection_merge(joined, SelectionControl::NONE)?;
                k.fork(low, yes, no)?;
                let (before, less) = (k.load(sum)?, k.b.f_ord_less_than(boolean, None, a, scale)?);
                let least = k.b.select(float, None, less, a, scale)?;
                let total = k.b.f_add(float, None, before, least)?;
                k.b.store(sum, total, None, [])?;
                k.go(joined, no)?;
                k.store_element(out, j, a)?;
                k.go(joined, joined)?;
                block = k.go(after, after)?;
            }
            'l' => {
                let [header, test, body, latch, after, next] = [(); 6].map(|_| k.b.id());
                k.go(header, header)?;
                let j = k.b.phi(uint, None, [(offset, block), (next, latch)])?;
                k.b.loop_merge(after, latch, LoopControl::NONE, [])?;
                k.go(test, test)?;
                let within = k.b.u_less_than(boolean, None, j, n)?;
                k.fork(within, body, after)?;
                let a = k.load_element(x, j)?;
                let (a, b) = (k.b.f_sub(float, None, a, scale)?, k.load_element(y, j)?);
                let (product, before) = (k.b.f_mul(float, None, a, b)?, k.load(sum)?);
                let total = k.b.f_add(float, None, product, before)?;
                k.b.store(sum, total, None, [])?;
                k.go(latch, latch)?;
                k.b.i_add(uint, Some(next), j, one)?;
                block = k.go(header, after)?;
            }
            _ => {
                let (mine, before) = (k.b.access_chain(shared, None, tile, [lane])?, k.load(sum)?);
                let scaled = k.b.f_mul(float, None, before, scale)?;
                k.b.store(mine, scaled, None, [])?;
                k.b.control_barrier(workgroup, workgroup, semantics)?;
                let other = k.b.i_add(uint, None, lane, offset)?;
                let other = k.b.bitwise_and(uint, None, other, last)?;
                let other = k.b.access_chain(shared, None, tile, [other])?;
                let value = k.load(other)?;
                k.b.store(sum, value, None, [])?;
                k.b.control_barrier(workgroup, workgroup, semantics)?;
            }
        }
    }
    let total = k.load(sum)?;
    k.store_element(out, i, total)?;
    end_shader(std::mem::take(&mut k.b), main, 256, &inputs)
}

/// Counts operands, as workload.WalkSPIRV does.
struct Counter(usize);

impl Consumer for Counter {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }
    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }
    fn consume_header(&mut self, _: dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }
    fn consume_instruction(&mut self, instruction: dr::Instruction) -> ParseAction {
        self.0 += instruction.operands.len();
        ParseAction::Continue
    }
}

fn opcodes(module: dr::Module) -> Vec<u32> {
    let mut all: Vec<u32> = module.all_inst_iter().map(|instruction| instruction.class.opcode as u32).collect();
    all.sort();
    all
}

fn main() {
    let request = Request::read(&(peers::builds("spirv") + "spirv-decode spirv-module spirv-encode"));
    let load = || dr::load_bytes(&request.input).unwrap();
    match request.workload.as_str() {
        "spirv-decode" => request.time(|| {
            let mut counter = Counter(0);
            parse_bytes(&request.input, &mut counter).unwrap();
            counter.0
        }),
        "spirv-module" => request.time(load),
        "spirv-encode" => {
            let module = load();
            request.time(|| module.assemble())
        }
        name => {
            let ours = opcodes(load());
            let matches = |words: Built<Vec<u32>>| opcodes(dr::load_words(words.unwrap()).unwrap()) == ours;
            if name.ends_with("/small") || name.ends_with("/large") {
                let n = ours.iter().filter(|&&opcode| opcode == Op::FAdd as u32).count();
                assert!(matches(steps(n)));
                request.time(|| steps(n))
            } else {
                let pieces = request.pieces(|pieces| matches(mix(pieces)));
                request.time(|| mix(&pieces))
            }
        }
    }
}
