//! `Party`: one member's computations in a ceremony, and the handles that they pass around.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::handle::{Handle, lock};
use super::secrets::Secret;
use super::{CurveName, Messages, received, slices};
use crate::curve::Curve;
use crate::domain::Domain;
use crate::keygen::completion::{self, PublicShares};
use crate::keygen::randex::RandexCheck;
use crate::keygen::{self, Parameters, Scalars, coin, dealing, transcript};
use crate::{Invalid, Result, secret};

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Dealing(Handle);

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Share(Handle);

#[pyclass(frozen, module = "adkg.crypto")]
pub struct CoinKey(Handle);

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Evaluation(Handle);

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Transcript(Handle);

/// A transcript, with what one member has worked out from it so far.
struct Derivation<C: Curve> {
    transcript: transcript::Transcript<C>,
    check: Mutex<RandexCheck<C>>,
    /// `Mutex<PublicShares>`, in the key's group.
    valid: Handle,
}

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Party {
    curve: CurveName,
    parameters: Parameters,
    party: Handle,
    /// Every secret handed to Python, so that `erase` reaches them all.
    secrets: Mutex<Vec<Handle>>,
}

impl Party {
    /// Run `work` on the member's secrets, with the interpreter free for other threads.
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&keygen::Party) -> Result<T> + Send,
    ) -> Result<T> {
        py.detach(|| work(&*self.party.get()?))
    }

    fn hold(&self, secret: impl std::any::Any + Send + Sync) -> Handle {
        let handle = Handle::new(secret);
        lock(&self.secrets).push(handle.clone());
        handle
    }
}

impl Dealing {
    fn get<C: Curve>(&self) -> Result<Arc<dealing::Dealing<C>>> {
        self.0.get()
    }
}

impl Transcript {
    fn get<C: Curve>(&self) -> Result<Arc<Derivation<C>>> {
        self.0.get()
    }
}

fn scalars<C: Curve>(shares: &[Py<Share>]) -> Result<Vec<Arc<Scalars<C>>>> {
    shares.iter().map(|share| share.get().0.get()).collect()
}

#[pymethods]
impl Party {
    #[new]
    #[pyo3(signature = (curve, sid, t, k, me, seed, encryption_keys, domain="integers"))]
    #[expect(clippy::too_many_arguments, reason = "the committee, as Python passes it")]
    fn new(
        curve: &str,
        sid: [u8; 32],
        t: usize,
        k: usize,
        me: usize,
        seed: &Secret,
        encryption_keys: Vec<PyBackedBytes>,
        domain: &str,
    ) -> Result<Self> {
        let curve = CurveName::parse(curve)?;
        let domain = on_curve!(curve, C => Domain::parse::<<C as Curve>::Scalar>(domain))?;
        let parameters =
            Parameters { domain, ..Parameters::new(sid, encryption_keys.len(), t, k)? };
        let seed = (*seed.get()?).clone();
        let party =
            Handle::new(keygen::Party::new(parameters, me, seed, &slices(&encryption_keys))?);
        Ok(Self { curve, parameters, party, secrets: Mutex::default() })
    }

    fn erase(&self) {
        self.party.erase();
        lock(&self.secrets).drain(..).for_each(|secret| secret.erase());
    }

    fn randomness(&self, py: Python<'_>, label: &str) -> Result<Secret> {
        self.run(py, |party| {
            Ok(party.randomness("caller").bytes(label.as_bytes()).to_secret().into())
        })
    }

    fn dealing_size(&self, dealer: usize) -> usize {
        on_curve!(self.curve, C => dealing::Layout::new::<C>(&self.parameters, dealer).size())
    }

    fn deal(&self, py: Python<'_>) -> Result<Vec<u8>> {
        self.run(py, |party| Ok(on_curve!(self.curve, C => party.deal::<C>())))
    }

    fn receive_dealing(
        &self,
        py: Python<'_>,
        dealer: usize,
        payload: PyBackedBytes,
    ) -> Result<(Dealing, Option<Share>)> {
        on_curve!(self.curve, C => {
            let (dealing, share) =
                self.run(py, |party| party.receive_dealing::<C>(dealer, Box::new(payload)))?;
            Ok((Dealing(Handle::new(dealing)), share.map(|share| Share(self.hold(share)))))
        })
    }

    fn key_commitments(&self, dealing: &Dealing) -> Result<Vec<u8>> {
        on_curve!(self.curve, C => Ok(dealing.get::<C>()?.key_commitments().to_vec()))
    }

    fn complain(&self, py: Python<'_>, dealing: &Dealing) -> Result<Vec<u8>> {
        on_curve!(self.curve, C => self.run(py, |party| Ok(party.complain(&*dealing.get::<C>()?))))
    }

    fn verify_complaint(
        &self,
        py: Python<'_>,
        dealing: &Dealing,
        victim: usize,
        complaint: &[u8],
    ) -> Result<()> {
        on_curve!(self.curve, C => self.run(py, |party| {
            party.verify_complaint(&*dealing.get::<C>()?, (victim, complaint))
        }))
    }

    fn help(
        &self,
        py: Python<'_>,
        dealing: &Dealing,
        share: &Share,
        victim: usize,
    ) -> Result<Vec<u8>> {
        on_curve!(self.curve, C => self.run(py, |party| {
            party.help(&*dealing.get::<C>()?, &share.0.get::<Scalars<C>>()?, victim)
        }))
    }

    fn recover(
        &self,
        py: Python<'_>,
        dealing: &Dealing,
        helps: Messages,
    ) -> Result<(Option<Share>, Vec<usize>)> {
        on_curve!(self.curve, C => self.run(py, |party| {
            let (share, liars) = party.recover(&*dealing.get::<C>()?, &received(&helps));
            Ok((share.map(|share| Share(self.hold(share))), liars))
        }))
    }

    fn coin_key(
        &self,
        py: Python<'_>,
        agreement: usize,
        dealings: Vec<Py<Dealing>>,
        shares: Vec<Py<Share>>,
    ) -> Result<CoinKey> {
        crate::ensure(dealings.len() == shares.len(), "there must be one share per dealing")?;
        on_curve!(self.curve, C => self.run(py, |_| {
            let dealings = dealings.iter().map(|dealing| dealing.get().get::<C>());
            let (dealings, shares) = (dealings.collect::<Result<Vec<_>>>()?, scalars::<C>(&shares)?);
            let sharings: Vec<_> = dealings.iter().zip(&shares).map(|(d, s)| (&**d, &s[..])).collect();
            Ok(CoinKey(self.hold(coin::CoinKey::new(agreement, &sharings)?)))
        }))
    }

    fn coin_share(&self, py: Python<'_>, key: &CoinKey, round: usize) -> Result<Vec<u8>> {
        on_curve!(self.curve, C => self.run(py, |party| Ok(party.coin_share::<C>(&*key.0.get()?, round))))
    }

    fn find_bad_coin_shares(
        &self,
        py: Python<'_>,
        key: &CoinKey,
        round: usize,
        shares: Messages,
    ) -> Result<Vec<usize>> {
        on_curve!(self.curve, C => self.run(py, |party| {
            Ok(party.find_bad_coin_shares::<C>(&*key.0.get()?, round, &received(&shares)))
        }))
    }

    fn toss(&self, py: Python<'_>, key: &CoinKey, round: usize, shares: Messages) -> Result<bool> {
        on_curve!(self.curve, C => self.run(py, |party| {
            party.toss::<C>(&*key.0.get()?, round, &received(&shares))
        }))
    }

    fn transcript(
        &self,
        py: Python<'_>,
        dealers: Vec<usize>,
        vectors: &[u8],
    ) -> Result<Transcript> {
        on_curves!(self.curve, C, K => self.run(py, |party| {
            let transcript = transcript::Transcript::<C>::new(self.parameters, dealers, vectors.to_vec())?;
            let check = Mutex::new(RandexCheck::new(&transcript, party.me));
            let valid = Handle::new(Mutex::<PublicShares<K>>::default());
            Ok(Transcript(Handle::new(Derivation { transcript, check, valid })))
        }))
    }

    fn randex(
        &self,
        py: Python<'_>,
        transcript: &Transcript,
        shares: Vec<Py<Share>>,
    ) -> Result<Vec<Vec<u8>>> {
        on_curve!(self.curve, C => self.run(py, |party| {
            let shares = scalars::<C>(&shares)?;
            let shares: Vec<_> = shares.iter().map(|share| &share[..]).collect();
            party.randex(&transcript.get::<C>()?.transcript, &shares)
        }))
    }

    fn interpolate_randex(&self, py: Python<'_>, messages: Messages) -> Result<Evaluation> {
        on_curve!(self.curve, C => self.run(py, |party| {
            Ok(Evaluation(self.hold(party.interpolate_randex::<C>(&received(&messages))?)))
        }))
    }

    fn verify_evaluation(&self, transcript: &Transcript, evaluation: &Evaluation) -> Result<()> {
        on_curve!(self.curve, C => {
            let pair = evaluation.0.get::<Scalars<C>>()?;
            let accepted = lock(&transcript.get::<C>()?.check).accepts(&pair);
            crate::ensure(accepted, "the evaluation does not open its commitment")
        })
    }

    fn locate_randex_errors(
        &self,
        py: Python<'_>,
        messages: Messages,
    ) -> Result<Option<Vec<usize>>> {
        on_curve!(self.curve, C => self.run(py, |party| {
            Ok(party.locate_randex_errors::<C>(&received(&messages)))
        }))
    }

    fn find_bad_randex(
        &self,
        py: Python<'_>,
        transcript: &Transcript,
        messages: Messages,
    ) -> Result<Vec<usize>> {
        on_curve!(self.curve, C => self.run(py, |party| {
            let Derivation { transcript, check, .. } = &*transcript.get::<C>()?;
            party.find_bad_randex(transcript, &mut lock(check), &received(&messages))
        }))
    }

    fn key_message(
        &self,
        py: Python<'_>,
        dealers: Vec<usize>,
        evaluation: &Evaluation,
    ) -> Result<Vec<u8>> {
        on_curves!(self.curve, C, K => self.run(py, |party| {
            party.key_message::<C, K>(&dealers, &evaluation.0.get::<Scalars<C>>()?)
        }))
    }

    fn find_bad_keys(
        &self,
        py: Python<'_>,
        transcript: &Transcript,
        messages: Messages,
    ) -> Result<Vec<usize>> {
        on_curves!(self.curve, C, K => self.run(py, |party| {
            let Derivation { transcript, valid, .. } = &*transcript.get::<C>()?;
            let valid = valid.get::<Mutex<PublicShares<K>>>()?;
            Ok(party.verify_keys::<C, K>(transcript, &received(&messages), &mut lock(&valid)))
        }))
    }

    fn public_shares(&self, py: Python<'_>, transcript: &Transcript) -> Result<Vec<Vec<u8>>> {
        let Parameters { n, k, domain, .. } = self.parameters;
        on_curves!(self.curve, C, K => self.run(py, |_| {
            let valid = transcript.get::<C>()?.valid.get::<Mutex<PublicShares<K>>>()?;
            let points = completion::complete::<K>(&lock(&valid), domain, n, k)?;
            Ok(points.iter().map(K::encode_point).collect())
        }))
    }

    fn key_share(&self, evaluation: &Evaluation) -> Result<Secret> {
        on_curve!(self.curve, C => {
            let pair = evaluation.0.get::<Scalars<C>>()?;
            let value = pair.first().ok_or(Invalid("an evaluation is two scalars"))?;
            Ok(secret::Secret::from_scalar::<C>(value).into())
        })
    }
}
