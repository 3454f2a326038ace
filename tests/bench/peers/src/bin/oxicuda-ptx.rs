//! The PTX workloads on oxicuda-ptx, through its helpers. It has none that assigns, compares, multiplies floats or takes
//! a literal, so those are raw text or use a register. The moves that fill such registers stand for our cvta of each pointer.

use oxicuda_ptx::arch::SmVersion;
use oxicuda_ptx::builder::{BodyBuilder, KernelBuilder};
use oxicuda_ptx::ir::{PtxType, Register};
use peers::Request;

fn kernel(pointers: &[&str], body: impl FnOnce(&mut BodyBuilder) + 'static) -> KernelBuilder {
    pointers.iter().fold(KernelBuilder::new("k").target(SmVersion::Sm80), |k, name| k.param(name, PtxType::U64)).body(body)
}

fn raw(b: &mut BodyBuilder, result: PtxType, text: impl FnOnce(&Register) -> String) -> Register {
    let d = b.alloc_reg(result);
    b.raw_ptx(&text(&d));
    d
}

/// workload.PTXVectorAdd.
fn vector_add() -> String {
    let k = kernel(&["a", "b", "c"], |b| {
        let ([x, y, out], n) = (["a", "b", "c"].map(|name| b.load_param_u64(name)), b.load_param_u32("n"));
        let i = b.global_thread_id_x();
        b.if_lt_u32(i.clone(), n, |b| {
            let [x, y, out] = [x, y, out].map(|base| {
                let four = b.mov_imm_u32(4);
                b.mad_wide_u32(i.clone(), four, base)
            });
            let (x, y) = (b.load_global_f32(x), b.load_global_f32(y));
            let sum = b.add_f32(x, y);
            b.store_global_f32(out, sum);
        });
        b.ret();
    });
    k.param("n", PtxType::U32).build().unwrap()
}

/// workload.PTXBlock.
fn block(n: usize) -> String {
    let k = kernel(&["p"], move |b| {
        let (mut p, four) = (b.load_param_u64("p"), b.mov_typed(PtxType::U64, b.imm_u64(4)));
        let scale = b.load_global_f32(p.clone());
        let mut sum = scale.clone();
        for _ in 0..n {
            p = b.add_u64(p, four.clone());
            let x = b.load_global_f32(p.clone());
            let product = b.fma_f32(x.clone(), scale.clone(), sum);
            sum = b.add_f32(product, x);
            b.store_global_f32(p.clone(), sum.clone());
        }
        b.ret();
    });
    k.build().unwrap()
}

/// workload.Mix.PTX.
fn mix(pieces: &str) -> String {
    let pieces = pieces.to_string();
    let k = kernel(&["x", "y", "out"], move |b| {
        let ([x, y, out], n) = (["x", "y", "out"].map(|name| b.load_param_u64(name)), b.load_param_u32("n"));
        let [four, fifteen, last] = [4, 15, 255].map(|n| b.mov_imm_u32(n));
        let tile = raw(b, PtxType::U32, |d| format!("mov.u32 {d}, tile;"));
        let (i, lane, sum) = (b.global_thread_id_x(), b.thread_id_x(), b.mov_imm_f32(0.0));
        let load = |b: &mut BodyBuilder, base: &Register, index: &Register| {
            let address = b.mad_wide_u32(index.clone(), four.clone(), base.clone());
            b.load_global_f32(address)
        };
        let store = |b: &mut BodyBuilder, index: &Register, value: Register| {
            let address = b.mad_wide_u32(index.clone(), four.clone(), out.clone());
            b.store_global_f32(address, value)
        };
        let assign = |b: &mut BodyBuilder, value: Register| b.raw_ptx(&format!("mov.f32 {sum}, {value};"));
        for (number, piece) in pieces.chars().enumerate() {
            let (offset, scale) = (b.mov_imm_u32(1000 + number as u32), b.mov_imm_f32(number as f32 + 0.5));
            match piece {
                'a' => {
                    let hash = b.mad_lo_u32(i.clone(), offset, lane.clone());
                    let (low, high) = (b.mul_lo_u32(hash.clone(), n.clone()), b.shr_u32(hash, fifteen.clone()));
                    let j = b.add_u32(low, high);
                    let j = b.min_u32(j, n.clone());
                    let (a, c) = (load(b, &x, &j), load(b, &y, &i));
                    let (t, power) = (b.fma_f32(a.clone(), scale.clone(), c.clone()), b.ex2_approx_f32(c));
                    let t = b.sub_f32(t, power);
                    let (t, least) = (b.div_rn_f32(&t, &scale), b.neg_f32(a));
                    let t = b.max_f32(t, least);
                    let t = b.cvt_f32_to_f16(t);
                    let t = b.cvt_f16_to_f32(t);
                    let t = b.add_f32(t, sum.clone());
                    store(b, &i, t);
                }
                'b' => {
                    let j = b.add_u32(i.clone(), offset.clone());
                    b.if_lt_u32(j.clone(), n.clone(), |b| {
                        let (a, end) = (load(b, &x, &j), b.fresh_label("end"));
                        b.if_lt_u32(lane.clone(), offset, |b| {
                            let less = raw(b, PtxType::Pred, |d| format!("setp.lt.f32 {d}, {a}, {scale};"));
                            let least = b.selp(PtxType::F32, a.clone(), scale, less);
                            let total = b.add_f32(sum.clone(), least);
                            assign(b, total);
                            b.branch(&end);
                        });
                        store(b, &j, a);
                        b.label(&end);
                    });
                }
                'l' => {
                    let [j, end] = [offset, n.clone()].map(|from| b.mov_typed(PtxType::U32, oxicuda_ptx::ir::Operand::Register(from)));
                    b.if_lt_u32(j.clone(), end.clone(), |b| {
                        let head = b.fresh_label("head");
                        b.label(&head);
                        let a = load(b, &x, &j);
                        let (a, c) = (b.sub_f32(a, scale), load(b, &y, &j));
                        let total = b.fma_f32(a, c, sum.clone());
                        assign(b, total);
                        b.raw_ptx(&format!("add.u32 {j}, {j}, 1;"));
                        let more = raw(b, PtxType::Pred, |d| format!("setp.lt.u32 {d}, {j}, {end};"));
                        b.branch_if(more, &head);
                    });
                }
                _ => {
                    let mine = b.mad_lo_u32(lane.clone(), four.clone(), tile.clone());
                    let scaled = raw(b, PtxType::F32, |d| format!("mul.f32 {d}, {sum}, {scale};"));
                    b.store_shared_f32(mine, scaled);
                    b.bar_sync(0);
                    let other = b.add_u32(lane.clone(), offset);
                    let other = b.min_u32(other, last.clone());
                    let other = b.mad_lo_u32(other, four.clone(), tile.clone());
                    let value = b.load_shared_f32(other);
                    assign(b, value);
                    b.bar_sync(0);
                }
            }
        }
        store(b, &i, sum.clone());
        b.ret();
    });
    k.param("n", PtxType::U32).shared_mem("tile", PtxType::F32, 256).build().unwrap()
}

fn instructions(text: &str) -> usize {
    text.lines().map(str::trim).filter(|line| line.ends_with(';') && !line.starts_with('.')).count()
}

fn main() {
    let request = Request::read(&peers::builds("ptx"));
    let ours = instructions(std::str::from_utf8(&request.input).unwrap());
    match request.workload.as_str() {
        "ptx-build/small" => {
            assert_eq!(instructions(&vector_add()), ours);
            request.time(vector_add)
        }
        "ptx-build/large" => {
            assert_eq!(instructions(&block(ours / 5)), ours);
            request.time(|| block(ours / 5))
        }
        _ => {
            let pieces = request.pieces(|pieces| instructions(&mix(pieces)) == ours);
            request.time(|| mix(&pieces))
        }
    }
}
