//! The sharing phase: dealings, complaints and help.

use std::collections::BTreeMap;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::party::Party;
use super::share_set::Held;
use crate::Result;
use crate::curve::{Curve, SCALAR_SIZE, Scalars};
use crate::keygen::dealing::{self, Payload};
use crate::keygen::handover::Endorsement;
use crate::keygen::layout::Layout;
use crate::primitives::handle::Handle;
use crate::python::convert::{Messages, received, slices};
use crate::python::dispatch::{on_curves, on_work_curve};

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Dealing(Handle);

impl Dealing {
    pub fn get<C: Curve>(&self) -> Result<Arc<dealing::Dealing<C>>> {
        self.0.get()
    }
}

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Share(pub Handle);

impl Share {
    pub fn get<C: Curve>(&self) -> Result<Arc<Scalars<C>>> {
        self.0.get()
    }
}

/// Call `work` with the scalars of each of these shares.
pub fn with_shares<C: Curve, T>(
    shares: &[Py<Share>],
    work: impl FnOnce(&[&[C::Scalar]]) -> Result<T>,
) -> Result<T> {
    let held = shares.iter().map(|share| share.get().get::<C>()).collect::<Result<Vec<_>>>()?;
    let scalars: Vec<_> = held.iter().map(|share| &share[..]).collect();
    work(&scalars)
}

#[derive(IntoPyObject)]
enum Verdict {
    Passed((Dealing, Option<Share>)),
    Refused(&'static str),
}

impl Party {
    fn hold_received<C: Curve>(
        &self,
        (dealing, share): (dealing::Dealing<C>, Option<Scalars<C>>),
    ) -> (Dealing, Option<Share>) {
        (Dealing(Handle::new(dealing)), share.map(|share| Share(self.secrets.hold(share))))
    }
}

#[pymethods]
impl Party {
    fn dealing_size(&self, dealer: usize) -> Result<usize> {
        on_work_curve!(self.curve, C => Ok(Layout::new::<C>(&self.parameters, dealer).size()))
    }

    fn common_size(&self, dealer: usize) -> Result<usize> {
        on_work_curve!(self.curve, C => Ok(Layout::dispersed::<C>(&self.parameters, dealer).size()))
    }

    fn ciphertext_size(&self, dealer: usize) -> Result<usize> {
        on_work_curve!(self.curve, C => {
            Ok(Layout::new::<C>(&self.parameters, dealer).share_length * SCALAR_SIZE)
        })
    }

    fn take_apart<'a>(
        &self,
        py: Python<'_>,
        dealer: usize,
        dealing: &'a [u8],
    ) -> Result<(&'a [u8], Vec<u8>)> {
        on_work_curve!(self.curve, C => self.run(py, |party| party.take_apart::<C>(dealer, dealing)))
    }

    #[pyo3(signature = (given=Vec::new()))]
    fn deal(&self, py: Python<'_>, given: Vec<PyBackedBytes>) -> Result<Vec<u8>> {
        on_work_curve!(self.curve, C => self.run(py, |party| {
            Ok(party.deal_given::<C>(&C::decode_secret_scalars(&slices(&given))?))
        }))
    }

    fn hand_over(&self, py: Python<'_>, share: Held, endorsement: Endorsement) -> Result<Vec<u8>> {
        on_work_curve!(self.curve, C => self.run(py, |party| {
            let copies = share.copies()?;
            let encoded: Vec<_> = copies.iter().map(|share| &share.expose()[..]).collect();
            party.hand_over::<C>(&C::decode_secret_scalars(&encoded)?, &endorsement)
        }))
    }

    fn verify_holder(&self, py: Python<'_>, dealing: &Dealing, public_share: &[u8]) -> Result<()> {
        on_curves!(self.curve, C, K => self.run(py, |party| {
            party.verify_holder::<C, K>(&*dealing.get::<C>()?, public_share)
        }))
    }

    fn receive_dealing(
        &self,
        py: Python<'_>,
        dealer: usize,
        payload: PyBackedBytes,
    ) -> Result<(Dealing, Option<Share>)> {
        on_work_curve!(self.curve, C => {
            let received =
                self.run(py, |party| party.receive_dealing::<C>(dealer, Box::new(payload)))?;
            Ok(self.hold_received(received))
        })
    }

    #[pyo3(signature = (payloads, dispersed=None))]
    fn receive_dealings(
        &self,
        py: Python<'_>,
        payloads: Messages,
        dispersed: Option<Messages>,
    ) -> Result<BTreeMap<usize, Verdict>> {
        let dealers: Vec<usize> = payloads.keys().copied().collect();
        let boxed = |(dealer, payload)| (dealer, Box::new(payload) as Payload);
        let payloads = payloads.into_iter().map(boxed).collect();
        let ciphertexts: Option<Vec<&[u8]>> = dispersed.as_ref().map(|known| {
            dealers.iter().map(|dealer| known.get(dealer).map_or(&[][..], |own| own)).collect()
        });
        on_work_curve!(self.curve, C => {
            let verdicts = self.run(py, |party| Ok(match &ciphertexts {
                Some(ciphertexts) => party.receive_dispersed::<C>(payloads, ciphertexts),
                None => party.receive_dealings::<C>(payloads),
            }))?;
            let verdicts = verdicts.into_iter().map(|verdict| match verdict {
                Ok(received) => Verdict::Passed(self.hold_received(received)),
                Err(reason) => Verdict::Refused(reason.0),
            });
            Ok(dealers.into_iter().zip(verdicts).collect())
        })
    }

    fn key_commitments(&self, dealing: &Dealing) -> Result<Vec<u8>> {
        on_work_curve!(self.curve, C => Ok(dealing.get::<C>()?.key_commitments().to_vec()))
    }

    fn complain(&self, py: Python<'_>, dealing: &Dealing) -> Result<Vec<u8>> {
        on_work_curve!(self.curve, C => self.run(py, |party| {
            Ok(party.complain(&*dealing.get::<C>()?))
        }))
    }

    #[pyo3(signature = (dealing, victim, complaint, dispersed=&[][..]))]
    fn verify_complaint(
        &self,
        py: Python<'_>,
        dealing: &Dealing,
        victim: usize,
        complaint: &[u8],
        dispersed: &[u8],
    ) -> Result<()> {
        on_work_curve!(self.curve, C => self.run(py, |party| {
            party.verify_complaint(&*dealing.get::<C>()?, (victim, complaint), dispersed)
        }))
    }

    fn help(
        &self,
        py: Python<'_>,
        dealing: &Dealing,
        share: &Share,
        victim: usize,
    ) -> Result<Vec<u8>> {
        on_work_curve!(self.curve, C => self.run(py, |party| {
            party.help(&*dealing.get::<C>()?, &share.get::<C>()?, victim)
        }))
    }

    fn find_bad_help(
        &self,
        py: Python<'_>,
        dealing: &Dealing,
        helps: Messages,
    ) -> Result<Vec<usize>> {
        on_work_curve!(self.curve, C => self.run(py, |party| {
            Ok(party.find_bad_help(&*dealing.get::<C>()?, &received(&helps)))
        }))
    }

    fn interpolate_help(
        &self,
        py: Python<'_>,
        dealing: &Dealing,
        helps: Messages,
    ) -> Result<Share> {
        on_work_curve!(self.curve, C => self.run(py, |party| {
            let share = party.interpolate_help(&*dealing.get::<C>()?, &received(&helps))?;
            Ok(Share(self.secrets.hold(share)))
        }))
    }
}
