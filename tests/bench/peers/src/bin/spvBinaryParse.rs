//! Decoding by SPIRV-Tools' own parser, with a callback that counts operands.

use std::ffi::c_void;
use std::ptr::null_mut;

/// spv_parsed_instruction_t.
#[repr(C)]
struct Instruction {
    words: *const u32,
    word_count: u16,
    opcode: u16,
    set: u32,
    type_id: u32,
    result: u32,
    operands: *const c_void,
    operand_count: u16,
}

type Visit = extern "C" fn(&mut usize, &Instruction) -> i32;

#[link(name = "SPIRV-Tools-shared")]
unsafe extern "C" {
    fn spvContextCreate(environment: i32) -> *mut c_void;
    fn spvBinaryParse(context: *mut c_void, user: &mut usize, words: *const u32, count: usize, header: *mut c_void, visit: Visit, diagnostic: *mut c_void) -> i32;
}

extern "C" fn count(total: &mut usize, instruction: &Instruction) -> i32 {
    *total += usize::from(instruction.operand_count);
    0
}

fn main() {
    const SPV_ENV_UNIVERSAL_1_6: i32 = 24;
    let request = peers::Request::read("spirv-decode");
    let words: Vec<u32> = request.input.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect();
    let context = unsafe { spvContextCreate(SPV_ENV_UNIVERSAL_1_6) };
    request.time(|| {
        let mut total = 0;
        assert_eq!(unsafe { spvBinaryParse(context, &mut total, words.as_ptr(), words.len(), null_mut(), count, null_mut()) }, 0);
        total
    });
}
