//! Telling memcheck what is secret and what has become public.

use adkg_native::primitives::hash::Hash;
use adkg_native::primitives::secret::Secret;
use crabgrind::memcheck::{set_vbits, vbits};

// Memcheck keeps one bit for each bit of memory.
const DEFINED: u8 = 0;
const UNDEFINED: u8 = 0xff;

const NEEDS_MEMCHECK: &str = "this program must run under Valgrind's memcheck";

/// A repeatable secret. All that is computed from it is undefined too.
pub fn secret(label: &str, number: usize) -> Secret {
    let secret = Hash::new(label).number(number).to_secret();
    mark(secret.expose(), UNDEFINED);
    secret
}

/// An output that is sent or stored, and so is public from here on.
pub fn publish(output: impl AsRef<[u8]>) -> Vec<u8> {
    let output = output.as_ref().to_vec();
    assert_secret(&output);
    mark(&output, DEFINED);
    output
}

/// Without this, a run in which the marks had been lost on the way would pass.
pub fn assert_secret<T>(values: &[T]) {
    let mut bits = vec![DEFINED; size_of_val(values)];
    vbits(values.as_ptr().cast_mut().cast(), bits.as_mut_ptr(), bits.len()).expect(NEEDS_MEMCHECK);
    assert!(bits.iter().any(|of_byte| *of_byte != DEFINED), "the value depends on no secret");
}

/// This sets the bits, since crabgrind's `mark_mem` mistakes success for failure.
fn mark(bytes: &[u8], bits_of_each: u8) {
    let bits = vec![bits_of_each; bytes.len()];
    set_vbits(bytes.as_ptr().cast_mut().cast(), bits.as_ptr(), bits.len()).expect(NEEDS_MEMCHECK);
}
