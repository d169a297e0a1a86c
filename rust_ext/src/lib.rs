//! The arithmetic, counting and sealing behind the `adkg` Python package.
//!
//! Everything but `python` is plain Rust, generic over [`curve::Curve`]. Section letters refer to
//! `docs/protocol.md`. Members are numbered from 1. Bytes that come from a peer may yield
//! [`Invalid`], never a panic.

pub mod amt;
pub mod batch;
pub mod cl;
pub mod commitment;
pub mod curve;
pub mod domain;
pub mod fragments;
pub mod hash;
pub mod identity;
pub mod keygen;
pub mod lagrange;
pub mod mpc;
pub mod noise;
pub mod ntt;
pub mod poly;
pub mod presigned;
pub mod proof;
pub mod schemes;
pub mod secret;
pub mod tally;
pub mod vanishing;
pub mod vault;
pub mod wide;

#[cfg(feature = "python")]
mod python;

/// Input was refused. The reason is a fixed text, so it cannot carry a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Invalid(pub &'static str);

pub type Result<T> = std::result::Result<T, Invalid>;

/// Refuse the input for `reason` unless `condition` holds.
pub fn ensure(condition: bool, reason: &'static str) -> Result<()> {
    condition.then_some(()).ok_or(Invalid(reason))
}
