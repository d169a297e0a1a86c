//! BLS signatures.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::shared_key::SharedKey;
use crate::Result;
use crate::curve::{Bls12381, Bls12381G2, Curve};
use crate::primitives::handle::Handle;
use crate::python::convert::{MessageList, Messages, listed, received};
use crate::python::dispatch::{CurveName, on_table};
use crate::python::secret::Secret;
use crate::schemes::bls::{self, Bls, Hashed};

/// The table of the curves that have BLS.
macro_rules! on_bls_curve {
    ($curve:expr, $B:ident => $body:expr) => {
        on_table!($curve, $B => $body, [
            Bls12381 => Bls12381,
            Bls12381G2 => Bls12381G2,
        ])
    };
}

#[pyfunction]
pub fn verify_bls(
    py: Python<'_>,
    curve: &str,
    key: &[u8],
    message: &[u8],
    signature: &[u8],
) -> Result<()> {
    on_bls_curve!(CurveName::parse(curve)?, B => {
        py.detach(|| bls::verify::<B>(key, message, signature))
    })
}

#[pyclass(frozen, module = "adkg.crypto")]
pub struct BlsMessage {
    curve: CurveName,
    hashed: Handle,
}

#[pymethods]
impl BlsMessage {
    #[new]
    fn new(py: Python<'_>, curve: &str, message: &[u8]) -> Result<Self> {
        let curve = CurveName::parse(curve)?;
        on_bls_curve!(curve, B => py.detach(|| {
            Ok(Self { curve, hashed: Handle::new(Hashed::<B>::new(message)) })
        }))
    }

    fn sign(&self, py: Python<'_>, share: &Secret) -> Result<Vec<u8>> {
        on_bls_curve!(self.curve, B => py.detach(|| {
            Ok(self.hashed.get::<Hashed<B>>()?.sign(&*share.scalar::<B>()?))
        }))
    }

    fn find_bad(
        &self,
        py: Python<'_>,
        signed: Vec<(Py<SharedKey>, PyBackedBytes)>,
    ) -> Result<Vec<usize>> {
        on_bls_curve!(self.curve, B => py.detach(|| {
            let public_key = |key: &Py<SharedKey>| Ok(key.get().get::<B>()?.public_key);
            let signed: Vec<_> =
                signed.iter().map(|(key, bytes)| (public_key(key), &bytes[..])).collect();
            Ok(self.hashed.get::<Hashed<B>>()?.find_bad(&signed))
        }))
    }
}

#[pymethods]
impl SharedKey {
    fn bls_sign(&self, py: Python<'_>, share: &Secret, message: &[u8]) -> Result<Vec<u8>> {
        on_bls_curve!(self.curve, B => py.detach(|| {
            Ok(bls::sign::<B>(&*share.scalar::<B>()?, message))
        }))
    }

    fn bls_combine(&self, py: Python<'_>, message: &[u8], partials: Messages) -> Result<Vec<u8>> {
        on_bls_curve!(self.curve, B => py.detach(|| {
            bls::combine(&*self.get::<B>()?, message, &received(&partials))
        }))
    }

    fn bls_interpolate(&self, py: Python<'_>, partials: Messages) -> Result<Vec<u8>> {
        on_bls_curve!(self.curve, B => py.detach(|| {
            let signature = bls::interpolate(&*self.get::<B>()?, &received(&partials))?;
            Ok(<B as Bls>::Signatures::encode_point(&signature))
        }))
    }

    fn find_bad_partials(
        &self,
        py: Python<'_>,
        message: &[u8],
        partials: MessageList,
    ) -> Result<Vec<usize>> {
        on_bls_curve!(self.curve, B => py.detach(|| {
            Ok(bls::find_bad(&*self.get::<B>()?, message, &listed(&partials)))
        }))
    }
}
