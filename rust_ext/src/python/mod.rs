//! The bindings: argument conversion and the choice of curve, with no logic of their own.
//!
//! `adkg/crypto/_native.pyi` documents every name.

/// Evaluate `$body` with `$C` standing for the group in which a key on `$curve` is generated, and
/// `$K` for the group in which it lies.
macro_rules! on_curves {
    ($curve:expr, $C:ident, $K:ident => $body:expr) => {
        on_curves!($curve, $C, $K, $body,
            Ristretto255 in Ristretto255, Bls12381 in Bls12381, Bls12381G2 in Bls12381,
            Ed25519 in Ed25519, Secp256k1 in Secp256k1)
    };
    ($curve:expr, $C:ident, $K:ident, $body:expr, $($key:ident in $work:ident),*) => {
        match $curve {
            $($crate::python::CurveName::$key => {
                type $C = $crate::curve::$work;
                type $K = $crate::curve::$key;
                $body
            })*
        }
    };
}

macro_rules! on_curve {
    ($curve:expr, $C:ident => $body:expr) => {
        on_curves!($curve, $C, _Key => $body)
    };
}

macro_rules! on_key_curve {
    ($curve:expr, $K:ident => $body:expr) => {
        on_curves!($curve, _Work, $K => $body)
    };
}

/// As `on_key_curve!`, for a scheme that only two of the curves have.
macro_rules! on_either {
    ($first:ident | $second:ident, $curve:expr, $C:ident => $body:expr) => {
        match $curve {
            CurveName::$first => {
                type $C = $first;
                $body
            }
            CurveName::$second => {
                type $C = $second;
                $body
            }
            _ => Err(Invalid("the curve does not have this scheme")),
        }
    };
}

mod amt;
mod class_party;
mod curves;
mod handle;
mod mpc;
mod noise;
mod party;
mod presigned;
mod schemes;
mod secrets;
mod votes;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::create_exception!(adkg.crypto, InvalidData, PyValueError, "Bytes were refused.");

impl From<crate::Invalid> for PyErr {
    fn from(error: crate::Invalid) -> Self {
        InvalidData::new_err(error.0)
    }
}

#[derive(Clone, Copy)]
enum CurveName {
    Ristretto255,
    Bls12381,
    Bls12381G2,
    Ed25519,
    Secp256k1,
}

impl CurveName {
    fn parse(name: &str) -> crate::Result<Self> {
        match name {
            "ristretto255" => Ok(Self::Ristretto255),
            "bls12-381" => Ok(Self::Bls12381),
            "bls12-381-g2" => Ok(Self::Bls12381G2),
            "ed25519" => Ok(Self::Ed25519),
            "secp256k1" => Ok(Self::Secp256k1),
            _ => Err(crate::Invalid("there is no such curve")),
        }
    }
}

/// Messages by sender, as Python hands them over. A map, so the senders are distinct.
type Messages = std::collections::BTreeMap<usize, pyo3::pybacked::PyBackedBytes>;

fn received(messages: &Messages) -> Vec<crate::keygen::Received<'_>> {
    messages.iter().map(|(sender, bytes)| (*sender, &bytes[..])).collect()
}

fn slices(items: &[pyo3::pybacked::PyBackedBytes]) -> Vec<&[u8]> {
    items.iter().map(|item| &item[..]).collect()
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        InvalidData,
        amt::{AmtDealing, AmtPlayer, AmtSharing, KzgPolynomial, Powers},
        class_party::ClassParty,
        curves::{
            back_ends, check_point, hash_to_curve, multi_exp, point_size, repeat_unit,
            verify_degree,
        },
        mpc::{Opening, Vector, largest_scalar},
        noise::{Handshake, Stream},
        party::{CoinKey, Dealing, Evaluation, Party, Share, Transcript},
        presigned::{
            ClassKey, ClassSecret, Job, Part, Presignature, Presigner, ecdsa_to_der,
            repeat_class_power,
        },
        schemes::{
            Base, Nonces, SampleShares, Sender, Session, SharedKey, verify_threshold_signature,
        },
        secrets::{Secret, verify_signature},
        votes::{Code, Tally},
    };
}
