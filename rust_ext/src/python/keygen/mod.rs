//! `Party`, whose methods are in one file for each phase of the key generation.

pub mod coin;
pub mod derivation;
pub mod party;
pub mod share_set;
pub mod sharing;
