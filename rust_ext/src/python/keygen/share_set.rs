//! `ShareSet`: a member's shares of a key set.

use std::sync::Arc;

use pyo3::prelude::*;

use crate::Result;
use crate::curve::Curve;
use crate::keygen::share_set::{self, SEALED_SHARE_SIZE};
use crate::primitives::handle::Handle;
use crate::primitives::secret;
use crate::python::dispatch::{CurveName, on_key_curve};
use crate::python::secret::Secret;

#[pyclass(frozen, module = "adkg.crypto")]
pub struct ShareSet(Handle);

impl From<share_set::ShareSet> for ShareSet {
    fn from(shares: share_set::ShareSet) -> Self {
        Self(Handle::new(shares))
    }
}

impl ShareSet {
    fn get(&self) -> Result<Arc<share_set::ShareSet>> {
        self.0.get()
    }
}

/// What a member holds of one key or of a set, as an argument.
#[derive(FromPyObject)]
pub enum Held {
    One(Py<Secret>),
    Set(Py<ShareSet>),
}

impl Held {
    pub fn copies(&self) -> Result<Vec<secret::Secret>> {
        match self {
            Self::One(share) => Ok(vec![share.get().copy()?]),
            Self::Set(shares) => Ok(shares.get().get()?.0.clone()),
        }
    }
}

/// The same as a result.
#[derive(IntoPyObject)]
pub enum NewlyHeld {
    One(Secret),
    Set(ShareSet),
}

impl From<Vec<secret::Secret>> for NewlyHeld {
    fn from(shares: Vec<secret::Secret>) -> Self {
        match <[_; 1]>::try_from(shares) {
            Ok([only]) => Self::One(only.into()),
            Err(shares) => Self::Set(share_set::ShareSet(shares).into()),
        }
    }
}

#[pymethods]
impl ShareSet {
    #[classattr]
    const SEALED_SIZE: usize = SEALED_SHARE_SIZE;

    #[new]
    fn new(shares: Vec<Py<Secret>>) -> Result<Self> {
        let copies = shares.iter().map(|share| share.get().copy()).collect::<Result<_>>()?;
        Ok(share_set::ShareSet(copies).into())
    }

    #[staticmethod]
    fn unseal(py: Python<'_>, key: &Secret, sealed: &[u8]) -> Result<Self> {
        py.detach(|| share_set::ShareSet::unseal(&*key.get()?, sealed).map(Self::from))
    }

    #[staticmethod]
    fn unseal_share(key: &Secret, number: usize, sealed: &[u8]) -> Result<Secret> {
        share_set::unseal_share(&*key.get()?, number, sealed).map(Secret::from)
    }

    fn seal(&self, py: Python<'_>, key: &Secret) -> Result<Vec<u8>> {
        py.detach(|| self.get()?.seal(&*key.get()?))
    }

    fn share(&self, number: usize) -> Result<Secret> {
        Ok(self.get()?.share(number)?.clone().into())
    }

    fn seed(&self) -> Result<Secret> {
        Ok(self.get()?.seed().into())
    }

    fn public_shares(&self, py: Python<'_>, curve: &str) -> Result<Vec<Vec<u8>>> {
        on_key_curve!(CurveName::parse(curve)?, K => py.detach(|| {
            self.get()?.0.iter().map(|share| Ok(K::encode_point(&share.public_share::<K>()?))).collect()
        }))
    }

    fn duplicate(&self) -> Result<Self> {
        Ok(share_set::ShareSet::clone(&*self.get()?).into())
    }

    fn erase(&self) {
        self.0.erase();
    }

    fn __repr__(&self) -> &'static str {
        "<ShareSet>"
    }
}
