//! `ClassParty`: one member's computations in the class-group key generation.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::keys::{ClassSecret, Roster, keys_of, on_class_curve};
use crate::Result;
use crate::algebra::domain::Domain;
use crate::class_group::group::ClassCurve;
use crate::class_group::keygen;
use crate::keygen::parameters::{Parameters, Purpose};
use crate::primitives::handle::Handle;
use crate::primitives::hash::Fingerprint;
use crate::python::convert::{Messages, encode_each, received, slices};
use crate::python::dispatch::CurveName;
use crate::python::secret::Secret;

#[pyclass(frozen, module = "adkg.crypto")]
pub struct ClassParty {
    curve: CurveName,
    party: Handle,
    #[pyo3(get)]
    dealing_size: usize,
}

impl ClassParty {
    fn get<C: ClassCurve>(&self) -> Result<Arc<keygen::ClassParty<C>>> {
        self.party.get()
    }
}

#[pymethods]
impl ClassParty {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
    fn new(
        curve: &str,
        domain: &str,
        sid: Fingerprint,
        n: usize,
        t: usize,
        k: usize,
        me: usize,
        seed: &Secret,
        secret: &ClassSecret,
        roster: Roster,
    ) -> Result<Self> {
        let curve = CurveName::parse(curve)?;
        on_class_curve!(curve, C => {
            let domain = Domain::parse::<C>(domain)?;
            let parameters = Parameters { sid, n, t, k, domain, purpose: Purpose::Key, keys: 1 };
            let keys = keys_of::<C>(&roster)?;
            let party = keygen::ClassParty::new(parameters, me, seed.copy()?, secret.get()?, keys)?;
            Ok(Self { curve, dealing_size: party.dealing_size(), party: Handle::new(party) })
        })
    }

    fn deal(&self, py: Python<'_>) -> Result<Vec<u8>> {
        on_class_curve!(self.curve, C => py.detach(|| Ok(self.get::<C>()?.deal())))
    }

    fn verify_dealing(&self, py: Python<'_>, dealer: usize, dealing: &[u8]) -> Result<()> {
        on_class_curve!(self.curve, C => py.detach(|| {
            self.get::<C>()?.verify_dealing(dealer, dealing)
        }))
    }

    fn combine(&self, py: Python<'_>, dealings: Vec<PyBackedBytes>) -> Result<Vec<u8>> {
        on_class_curve!(self.curve, C => py.detach(|| self.get::<C>()?.combine(&slices(&dealings))))
    }

    fn share(&self, py: Python<'_>, sum: &[u8]) -> Result<Secret> {
        on_class_curve!(self.curve, C => py.detach(|| self.get::<C>()?.share(sum).map(Secret::from)))
    }

    fn open(&self, py: Python<'_>, sum: &[u8], share: &Secret) -> Result<Vec<u8>> {
        on_class_curve!(self.curve, C => py.detach(|| {
            self.get::<C>()?.open(sum, &*share.scalar::<C>()?)
        }))
    }

    fn find_bad_openings(
        &self,
        py: Python<'_>,
        sum: &[u8],
        openings: Messages,
    ) -> Result<Vec<usize>> {
        on_class_curve!(self.curve, C => py.detach(|| {
            Ok(self.get::<C>()?.find_bad_openings(sum, &received(&openings)))
        }))
    }

    fn public_shares(&self, py: Python<'_>, openings: Messages) -> Result<Vec<Vec<u8>>> {
        on_class_curve!(self.curve, C => py.detach(|| {
            Ok(encode_each::<C>(&self.get::<C>()?.public_shares(&received(&openings))?))
        }))
    }

    fn erase(&self) {
        self.party.erase();
    }
}
