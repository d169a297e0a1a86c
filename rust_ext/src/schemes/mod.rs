//! What a key is for. `docs/schemes.md` describes each use.

pub mod aggregate;
pub mod bls;
pub mod decryption;
pub mod encodings;
pub mod frost;
pub mod frost_suites;
pub mod keystore;
pub mod shared_key;
pub mod taproot;
pub mod threshold_base;
