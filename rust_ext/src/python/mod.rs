//! The bindings: argument conversion and the choice of curve, with no logic of their own.
//!
//! `adkg/crypto/_native.pyi` documents every name.

/// Evaluate `$body` with the type `$C` standing for the curve `$curve`.
macro_rules! on_curve {
    ($curve:expr, $C:ident => $body:expr) => {
        match $curve {
            $crate::python::CurveName::Ristretto255 => {
                type $C = $crate::curve::Ristretto255;
                $body
            }
            $crate::python::CurveName::Bls12381 => {
                type $C = $crate::curve::Bls12381;
                $body
            }
        }
    };
}

mod curves;
mod handle;
mod noise;
mod party;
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
}

impl CurveName {
    fn parse(name: &str) -> crate::Result<Self> {
        match name {
            "ristretto255" => Ok(Self::Ristretto255),
            "bls12-381" => Ok(Self::Bls12381),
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
        curves::{
            back_ends, check_point, hash_to_curve, multi_exp, point_size, repeat_unit,
            verify_degree,
        },
        noise::{Handshake, Stream},
        party::{CoinKey, Dealing, Evaluation, Party, Share, Transcript},
        secrets::{Secret, verify_signature},
        votes::{Code, Tally},
    };
}
