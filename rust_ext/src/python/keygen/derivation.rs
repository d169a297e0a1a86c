//! The phases of randomness extraction and key derivation: RANDEX and KEY.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::party::Party;
use super::share_set::{Held, NewlyHeld};
use super::sharing::{Share, with_shares};
use crate::Result;
use crate::curve::{Curve, Scalars, Twin};
use crate::keygen::derivation::Derivation;
use crate::keygen::{keys, refresh};
use crate::primitives::handle::Handle;
use crate::python::convert::{Messages, encode_each, received, slices};
use crate::python::dispatch::{on_curves, on_key_curve, on_work_curve};

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Transcript(Handle);

impl Transcript {
    pub fn get<C: Curve, K: Twin<C>>(&self) -> Result<Arc<Derivation<C, K>>> {
        self.0.get()
    }
}

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Evaluation(Handle);

impl Evaluation {
    pub fn get<C: Curve>(&self) -> Result<Arc<Scalars<C>>> {
        self.0.get()
    }
}

#[pymethods]
impl Party {
    fn transcript(
        &self,
        py: Python<'_>,
        dealers: Vec<usize>,
        vectors: PyBackedBytes,
    ) -> Result<Transcript> {
        on_curves!(self.curve, C, K => self.run(py, |party| {
            let derivation = Derivation::<C, K>::new(party, dealers, vectors)?;
            Ok(Transcript(Handle::new(derivation)))
        }))
    }

    fn randex(
        &self,
        py: Python<'_>,
        transcript: &Transcript,
        shares: Vec<Py<Share>>,
    ) -> Result<Vec<Vec<u8>>> {
        on_curves!(self.curve, C, K => self.run(py, |party| {
            let derivation = transcript.get::<C, K>()?;
            with_shares::<C, _>(&shares, |shares| party.randex(&derivation.transcript, shares))
        }))
    }

    fn interpolate_randex(&self, py: Python<'_>, messages: Messages) -> Result<Evaluation> {
        on_work_curve!(self.curve, C => self.run(py, |party| {
            let evaluation = party.interpolate_randex::<C>(&received(&messages))?;
            Ok(Evaluation(self.secrets.hold(evaluation)))
        }))
    }

    fn verify_evaluation(&self, transcript: &Transcript, evaluation: &Evaluation) -> Result<()> {
        on_curves!(self.curve, C, K => {
            transcript.get::<C, K>()?.verify_evaluation(&evaluation.get::<C>()?)
        })
    }

    fn locate_randex_errors(
        &self,
        py: Python<'_>,
        messages: Messages,
    ) -> Result<Option<Vec<usize>>> {
        on_work_curve!(self.curve, C => self.run(py, |party| {
            Ok(party.locate_randex_errors::<C>(&received(&messages)))
        }))
    }

    fn find_bad_randex(
        &self,
        py: Python<'_>,
        transcript: &Transcript,
        messages: Messages,
    ) -> Result<Vec<usize>> {
        on_curves!(self.curve, C, K => self.run(py, |party| {
            transcript.get::<C, K>()?.find_bad_randex(party, &received(&messages))
        }))
    }

    #[pyo3(signature = (dealers, evaluation, vectors=&[][..]))]
    fn key_message(
        &self,
        py: Python<'_>,
        dealers: Vec<usize>,
        evaluation: &Evaluation,
        vectors: &[u8],
    ) -> Result<Vec<u8>> {
        on_curves!(self.curve, C, K => self.run(py, |party| {
            party.key_message::<C, K>(&dealers, vectors, &evaluation.get::<C>()?)
        }))
    }

    fn find_bad_keys(
        &self,
        py: Python<'_>,
        transcript: &Transcript,
        messages: Messages,
    ) -> Result<Vec<usize>> {
        on_curves!(self.curve, C, K => self.run(py, |party| {
            Ok(transcript.get::<C, K>()?.find_bad_keys(party, &received(&messages)))
        }))
    }

    fn public_shares(&self, py: Python<'_>, transcript: &Transcript) -> Result<Vec<Vec<u8>>> {
        on_curves!(self.curve, C, K => self.run(py, |_| {
            Ok(encode_each::<K>(&transcript.get::<C, K>()?.public_shares()?))
        }))
    }

    #[pyo3(signature = (evaluation, refreshing=None))]
    fn key_share(&self, evaluation: &Evaluation, refreshing: Option<Held>) -> Result<NewlyHeld> {
        let old = refreshing.as_ref().map(Held::copies).transpose()?;
        on_work_curve!(self.curve, C => {
            keys::key_shares::<C>(&evaluation.get::<C>()?, old.as_deref()).map(NewlyHeld::from)
        })
    }

    fn refreshed(
        &self,
        py: Python<'_>,
        old: Vec<PyBackedBytes>,
        update: Vec<PyBackedBytes>,
    ) -> Result<Vec<Vec<u8>>> {
        on_key_curve!(self.curve, K => py.detach(|| {
            refresh::refreshed::<K>(self.parameters.n, &slices(&old), &slices(&update))
        }))
    }

    fn update_between(
        &self,
        py: Python<'_>,
        old: Vec<PyBackedBytes>,
        new: Vec<PyBackedBytes>,
    ) -> Result<Vec<Vec<u8>>> {
        on_key_curve!(self.curve, K => py.detach(|| {
            refresh::update_between::<K>(&slices(&old), &slices(&new))
        }))
    }
}
