//! Making and erasing a `Party`: one member's computations in a ceremony.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::Result;
use crate::algebra::domain::Domain;
use crate::keygen::parameters::{Holders, Parameters, Purpose};
use crate::keygen::party;
use crate::primitives::handle::{Handle, HandleGroup};
use crate::primitives::hash::Fingerprint;
use crate::python::convert::slices;
use crate::python::dispatch::{CurveName, on_work_curve};
use crate::python::secret::Secret;

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Party {
    pub curve: CurveName,
    pub parameters: Parameters,
    party: Handle,
    /// This has the party and every secret that it has handed to Python, so `erase` reaches them all.
    pub secrets: HandleGroup,
}

impl Party {
    /// Run `work` on the member's secrets, with the GIL released.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&party::Party) -> Result<T> + Send,
    ) -> Result<T> {
        py.detach(|| work(&*self.party.get()?))
    }
}

#[pymethods]
impl Party {
    #[new]
    #[pyo3(signature = (
        curve, sid, t, k, me, seed, encryption_keys,
        domain="integers", operation="keygen", batch=1, holders=None, salt=None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
    fn new(
        curve: &str,
        sid: Fingerprint,
        t: usize,
        k: usize,
        me: usize,
        seed: &Secret,
        encryption_keys: Vec<PyBackedBytes>,
        domain: &str,
        operation: &str,
        batch: usize,
        holders: Option<(usize, usize, String)>,
        salt: Option<&Secret>,
    ) -> Result<Self> {
        let curve = CurveName::parse(curve)?;
        let parse_domain = |name: &str| on_work_curve!(curve, C => Domain::parse::<C>(name));
        let holders = match holders {
            Some((n, k, domain)) => Some(Holders { n, k, domain: parse_domain(&domain)? }),
            None => None,
        };
        let purpose = Purpose::parse(operation, batch, holders)?;
        let parameters = Parameters {
            sid,
            n: encryption_keys.len(),
            t,
            k,
            domain: parse_domain(domain)?,
            purpose,
            keys: if purpose.is_of_keys() { batch } else { 1 },
        };
        let mut party = party::Party::new(parameters, me, seed.copy()?, &slices(&encryption_keys))?;
        if let Some(salt) = salt {
            party.add_salt(&*salt.get()?);
        }
        let secrets = HandleGroup::default();
        Ok(Self { curve, parameters, party: secrets.hold(party), secrets })
    }

    #[getter]
    fn keys(&self) -> usize {
        self.parameters.keys
    }

    fn erase(&self) {
        self.secrets.erase();
    }

    fn randomness(&self, py: Python<'_>, label: &str) -> Result<Secret> {
        self.run(py, |party| Ok(party.randomness_for_caller(label).into()))
    }
}
