//! Deliberate leaks. Each must be reported, with the suppressions in force.

use std::hint::black_box;

use adkg_native::Result;
use adkg_native::curve::{Curve, Ristretto255};
use adkg_native::primitives::hash::Hash;

use crate::marks::secret;

pub fn branch_on_secret() -> Result<()> {
    if secret("control", 0).expose()[0] & 1 == 1 {
        println!("odd");
    }
    Ok(())
}

pub fn index_by_secret() -> Result<()> {
    let table = black_box([0u8; 256]);
    black_box(table[usize::from(secret("control", 0).expose()[0])]);
    Ok(())
}

/// The likeliest mistake: a derived secret goes to the sum that is meant for public scalars.
pub fn multiply_in_variable_time() -> Result<()> {
    let scalar = Hash::new("control").secret(&secret("control", 0)).to_scalar::<Ristretto255>();
    black_box(Ristretto255::multi_exp(&[(scalar, Ristretto255::h())]));
    Ok(())
}
