//! `SharedKey`, whose methods are in one file for each scheme.

pub mod bls;
pub mod decryption;
pub mod encodings;
pub mod frost;
pub mod shared_key;
pub mod threshold_base;
