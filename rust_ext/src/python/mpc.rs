//! `Vector` and `Opening`: shared values, and revealing them.

use std::sync::Arc;

use ff::Field;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::handle::Handle;
use super::party::{Dealing, Evaluation, Party, Share, Transcript, scalars};
use super::{CurveName, Messages, received};
use crate::Result;
use crate::curve::Curve;
use crate::keygen::Scalars;
use crate::mpc::opening;
use crate::mpc::shared::Shared;

#[pyfunction]
pub fn largest_scalar(curve: &str) -> Result<([u8; 32], bool)> {
    on_curve!(CurveName::parse(curve)?, C => {
        Ok((C::encode_scalar(&-<C as Curve>::Scalar::ONE), C::IS_BIG_ENDIAN))
    })
}

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Vector {
    curve: CurveName,
    shared: Handle,
    #[pyo3(get)]
    degree: usize,
    #[pyo3(get)]
    count: usize,
}

impl Vector {
    fn of<C: Curve>(curve: CurveName, shared: Shared<C>) -> Self {
        Self { curve, degree: shared.degree, count: shared.count(), shared: Handle::new(shared) }
    }

    fn get<C: Curve>(&self) -> Result<Arc<Shared<C>>> {
        self.shared.get()
    }
}

#[pymethods]
impl Vector {
    #[staticmethod]
    fn dealt(py: Python<'_>, party: &Party, dealing: &Dealing, share: &Share) -> Result<Self> {
        on_curve!(party.curve, C => py.detach(|| {
            let shared = Shared::dealt(&*dealing.get::<C>()?, &share.0.get::<Scalars<C>>()?)?;
            Ok(Self::of(party.curve, shared))
        }))
    }

    #[staticmethod]
    fn sampled(
        py: Python<'_>,
        party: &Party,
        transcript: &Transcript,
        evaluation: &Evaluation,
    ) -> Result<Self> {
        on_curve!(party.curve, C => py.detach(|| {
            let pairs = evaluation.0.get::<Scalars<C>>()?;
            Ok(Self::of(party.curve, Shared::sampled(&transcript.get::<C>()?.transcript, &pairs)?))
        }))
    }

    #[staticmethod]
    fn constants(
        py: Python<'_>,
        party: &Party,
        transcript: &Transcript,
        shares: Vec<Py<Share>>,
    ) -> Result<Self> {
        on_curve!(party.curve, C => py.detach(|| {
            let shares = scalars::<C>(&shares)?;
            let shares: Vec<_> = shares.iter().map(|share| &share[..]).collect();
            Ok(Self::of(party.curve, Shared::constants(&transcript.get::<C>()?.transcript, &shares)?))
        }))
    }

    #[staticmethod]
    fn linear(
        py: Python<'_>,
        sources: Vec<Py<Self>>,
        rows: Vec<Vec<(PyBackedBytes, usize, usize)>>,
        constants: Vec<PyBackedBytes>,
    ) -> Result<Self> {
        let curve = sources.first().ok_or(crate::Invalid("there is no source"))?.get().curve;
        on_curve!(curve, C => py.detach(|| {
            let held = sources.iter().map(|source| source.get().get::<C>()).collect::<Result<Vec<_>>>()?;
            let term = |(weight, source, entry): &(PyBackedBytes, usize, usize)| {
                Ok((C::decode_scalar(weight)?, *source, *entry))
            };
            let rows = rows.iter().map(|row| row.iter().map(term).collect()).collect::<Result<Vec<_>>>()?;
            let constants = constants.iter().map(|c| C::decode_scalar(c)).collect::<Result<Vec<_>>>()?;
            let sources: Vec<_> = held.iter().map(|source| &**source).collect();
            Ok(Self::of(curve, Shared::linear(&sources, &rows, &constants)?))
        }))
    }

    fn reveal(&self) -> Result<Vec<[u8; 32]>> {
        on_curve!(self.curve, C => Ok(self.get::<C>()?.shares().map(C::encode_scalar).collect()))
    }
}

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Opening {
    party: Py<Party>,
    opening: Handle,
    #[pyo3(get)]
    has_proofs: bool,
    #[pyo3(get)]
    size: usize,
}

/// Evaluate `$body` on the opening, in its curve, and on its member's secrets.
macro_rules! on_opening {
    ($self:ident, $py:ident, $C:ident, $opening:ident, $party:pat => $body:expr) => {
        on_curve!($self.party.get().curve, $C => $self.party.get().run($py, |$party| {
            let $opening = $self.opening.get::<opening::Opening<$C>>()?;
            $body
        }))
    };
}

#[pymethods]
impl Opening {
    #[new]
    #[pyo3(signature = (party, r, factors=None))]
    fn new(
        py: Python<'_>,
        party: Py<Party>,
        r: &Vector,
        factors: Option<(Py<Vector>, Py<Vector>)>,
    ) -> Result<Self> {
        let (has_proofs, size, opening) = on_curve!(party.get().curve, C => party.get().run(py, |member| {
            let factors = match &factors {
                Some((x, y)) => Some([x.get().get::<C>()?, y.get().get::<C>()?]),
                None => None,
            };
            let opening = opening::Opening::new(&member.parameters, r.get::<C>()?, factors)?;
            Ok((opening.has_proofs(), opening.size(), Handle::new(opening)))
        }))?;
        Ok(Self { party, opening, has_proofs, size })
    }

    fn message(&self, py: Python<'_>) -> Result<Vec<u8>> {
        on_opening!(self, py, C, opening, party => Ok(opening.message(party)))
    }

    fn find_bad(&self, py: Python<'_>, messages: Messages) -> Result<Vec<usize>> {
        on_opening!(self, py, C, opening, party => Ok(opening.find_bad(party, &received(&messages))))
    }

    fn locate_errors(&self, py: Python<'_>, messages: Messages) -> Result<Option<Vec<usize>>> {
        on_opening!(self, py, C, opening, party => Ok(opening.locate_errors(party, &received(&messages))))
    }

    fn values(&self, py: Python<'_>, messages: Messages) -> Result<Vec<[u8; 32]>> {
        on_opening!(self, py, C, opening, _ => {
            Ok(opening.values(&received(&messages))?.iter().map(C::encode_scalar).collect())
        })
    }
}
