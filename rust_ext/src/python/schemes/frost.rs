//! FROST signatures.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::shared_key::SharedKey;
use crate::Result;
use crate::curve::SCALAR_SIZE;
use crate::primitives::handle::Handle;
use crate::python::convert::{MessageList, listed, slices};
use crate::python::dispatch::{CurveName, on_table};
use crate::python::secret::Secret;
use crate::schemes::frost::{self, Ciphersuite, NonceCommitment};
use crate::schemes::frost_suites::{Ed25519Sha512, Ristretto255Sha512};
use crate::schemes::taproot::Secp256k1Taproot;

/// The table of the curves that have FROST, each with its ciphersuite.
macro_rules! on_ciphersuite {
    ($curve:expr, $F:ident => $body:expr) => {
        on_table!($curve, $F => $body, [
            Ristretto255 => Ristretto255Sha512,
            Ed25519 => Ed25519Sha512,
            Secp256k1 => Secp256k1Taproot,
        ])
    };
}

#[pyfunction]
pub fn verify_frost(
    py: Python<'_>,
    curve: &str,
    key: &[u8],
    message: &[u8],
    signature: &[u8],
) -> Result<()> {
    on_ciphersuite!(CurveName::parse(curve)?, F => {
        py.detach(|| frost::verify::<F>(key, message, signature))
    })
}

#[pymethods]
impl SharedKey {
    #[pyo3(signature = (share, randomness=None))]
    fn nonces(&self, share: &Secret, randomness: Option<[Py<Secret>; 2]>) -> Result<Nonces> {
        let randomness = match randomness {
            Some([hiding, binding]) => Some([hiding.get().copy()?, binding.get().copy()?]),
            None => None,
        };
        on_ciphersuite!(self.curve, F => {
            frost::Nonces::new::<F>(&*share.get()?, randomness).map(Nonces)
        })
    }

    fn check_commitment(&self, commitment: &[u8]) -> Result<()> {
        on_ciphersuite!(self.curve, F => NonceCommitment::<F>::decode(commitment).map(drop))
    }

    fn session(
        &self,
        py: Python<'_>,
        message: &[u8],
        commitments: MessageList,
    ) -> Result<FrostSession> {
        on_ciphersuite!(self.curve, F => py.detach(|| {
            let key = self.get()?;
            let session = frost::FrostSession::<F>::new(&key, message, &listed(&commitments))?;
            Ok(FrostSession { key: self.clone(), session: Handle::new(session) })
        }))
    }
}

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Nonces(frost::Nonces);

#[pymethods]
impl Nonces {
    #[getter]
    fn commitment(&self) -> &[u8] {
        &self.0.commitment
    }
}

#[pyclass(frozen, module = "adkg.crypto")]
pub struct FrostSession {
    key: SharedKey,
    session: Handle,
}

impl FrostSession {
    fn get<F: Ciphersuite>(&self) -> Result<Arc<frost::FrostSession<F>>> {
        self.session.get()
    }
}

#[pymethods]
impl FrostSession {
    fn sign(&self, member: usize, share: &Secret, nonces: &Nonces) -> Result<[u8; SCALAR_SIZE]> {
        let nonces = nonces.0.take()?;
        on_ciphersuite!(self.key.curve, F => {
            type K = <F as Ciphersuite>::Curve;
            let share = self.key.get::<K>()?.tweaked_share(&*share.scalar::<K>()?);
            self.get::<F>()?.sign(member, &share, nonces)
        })
    }

    fn verify_share(&self, member: usize, share: &[u8]) -> Result<()> {
        on_ciphersuite!(self.key.curve, F => {
            self.get::<F>()?.verify_share(&*self.key.get()?, (member, share))
        })
    }

    fn aggregate(&self, shares: Vec<PyBackedBytes>) -> Result<Vec<u8>> {
        on_ciphersuite!(self.key.curve, F => self.get::<F>()?.aggregate(&slices(&shares)))
    }
}
