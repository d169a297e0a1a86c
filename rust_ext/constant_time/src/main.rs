//! Runs the code that handles secrets, with the secrets marked undefined. Valgrind's memcheck then
//! reports every branch and every address that depends on one. See `docs/constant-time.md`.

mod ceremony;
mod control;
mod marks;
mod schemes;
mod sharing;
mod storage;

use std::process::ExitCode;

use adkg_native::algebra::domain::Domain;
use adkg_native::curve::{Bls12381, Bls12381G2, Curve, Ed25519, Ristretto255, Secp256k1, Twin};
use adkg_native::schemes::frost_suites::{Ed25519Sha512, Ristretto255Sha512};
use adkg_native::schemes::taproot::Secp256k1Taproot;
use adkg_native::{Invalid, Result};

use ceremony::Key;

fn main() -> ExitCode {
    for case in std::env::args().skip(1) {
        if let Err(Invalid(reason)) = run(&case) {
            eprintln!("{case}: {reason}");
            return ExitCode::FAILURE;
        }
        println!("{case}: done");
    }
    ExitCode::SUCCESS
}

fn run(case: &str) -> Result<()> {
    match case {
        Ristretto255::NAME => {
            sharing::run::<Ristretto255>()?;
            schemes::frost::<Ristretto255Sha512>(&keys::<Ristretto255, Ristretto255>()?, None)
        }
        Ed25519::NAME => {
            sharing::run::<Ed25519>()?;
            schemes::frost::<Ed25519Sha512>(&keys::<Ed25519, Ed25519>()?, None)
        }
        Secp256k1::NAME => {
            sharing::run::<Secp256k1>()?;
            schemes::taproot::<Secp256k1Taproot>(&keys::<Secp256k1, Secp256k1>()?)
        }
        Bls12381::NAME => {
            sharing::run::<Bls12381>()?;
            schemes::bls(&keys::<Bls12381, Bls12381>()?)?;
            schemes::bls(&ceremony::generate::<Bls12381, Bls12381>(Domain::RootsOfUnity, 1)?)
        }
        Bls12381G2::NAME => schemes::bls(&keys::<Bls12381, Bls12381G2>()?),
        "storage" => storage::run(),
        "leaky-branch" => control::branch_on_secret(),
        "leaky-index" => control::index_by_secret(),
        "leaky-product" => control::multiply_in_variable_time(),
        _ => Err(Invalid("there is no such case")),
    }
}

/// All that every curve does with a key set and with a single key. It returns the single key.
fn keys<C: Curve, K: Twin<C>>() -> Result<Key<K>> {
    let made_and_passed_on = |count: usize| {
        let key = ceremony::generate::<C, K>(Domain::Integers, count)?;
        ceremony::reshare::<C, K>(&ceremony::refresh::<C, K>(&key)?)
    };
    made_and_passed_on(2)?;
    let key = made_and_passed_on(1)?;
    schemes::toss_and_decrypt(&key)?;
    Ok(key)
}
