//! Making a `SharedKey`: the public side of a key.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::Result;
use crate::algebra::domain::Domain;
use crate::curve::Curve;
use crate::primitives::handle::Handle;
use crate::python::convert::slices;
use crate::python::dispatch::{CurveName, on_key_curve};
use crate::schemes::shared_key;

#[pyclass(frozen, module = "adkg.crypto")]
#[derive(Clone)]
pub struct SharedKey {
    pub curve: CurveName,
    key: Handle,
}

impl SharedKey {
    pub fn get<K: Curve>(&self) -> Result<Arc<shared_key::SharedKey<K>>> {
        self.key.get()
    }
}

#[pymethods]
impl SharedKey {
    #[new]
    fn new(curve: &str, domain: &str, k: usize, points: Vec<PyBackedBytes>) -> Result<Self> {
        let curve = CurveName::parse(curve)?;
        on_key_curve!(curve, K => {
            let domain = Domain::parse::<K>(domain)?;
            let key = shared_key::SharedKey::<K>::new(k, domain, &slices(&points))?;
            Ok(Self { curve, key: Handle::new(key) })
        })
    }

    fn tweaked(&self, negates: bool, offset: &[u8]) -> Result<Self> {
        on_key_curve!(self.curve, K => {
            let tweak = shared_key::Tweak { negates, offset: K::decode_scalar(offset)? };
            Ok(Self { curve: self.curve, key: Handle::new(self.get::<K>()?.tweaked(tweak)?) })
        })
    }
}
