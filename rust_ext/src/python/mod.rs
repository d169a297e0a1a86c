//! The bindings. Each converts its arguments, releases the GIL if its work is long, and calls the
//! library. Checks, loops, state and choices belong in the library, where `cargo test` reaches them.
//!
//! `adkg/crypto/_native.pyi` documents every name. A class's methods may lie in several files, each
//! with the step or the scheme that they serve.

mod amt;
mod benchmarks;
mod class_group;
mod convert;
mod curves;
mod dispatch;
mod dispersal;
mod fragments;
mod keygen;
mod merkle;
mod module;
mod mpc;
mod noise;
mod presigned;
mod schemes;
mod secret;
mod tally;
