//! What one member remembers on its way from the agreed dealers to the key (rules F.2 to F.5;
//! Algorithm 1, lines 39 to 60).

use std::sync::Mutex;

use super::completion::{ValidShares, complete_each};
use super::parameters::Parameters;
use super::party::Party;
use super::randex::RandexCheck;
use super::transcript::Transcript;
use crate::curve::{Curve, Twin};
use crate::primitives::handle::lock;
use crate::wire::received::Received;
use crate::{Result, ensure};

/// The work is done in the group `C`, for a key in the group `K`.
pub struct Derivation<C: Curve, K: Twin<C>> {
    pub transcript: Transcript<C>,
    randex_check: RandexCheck<C>,
    /// The public shares of the valid KEY messages so far.
    valid: Mutex<ValidShares<K>>,
}

impl<C: Curve, K: Twin<C>> Derivation<C, K> {
    /// `commitments` are the `key_commitments` of each agreed dealer in turn.
    pub fn new(
        party: &Party,
        dealers: Vec<usize>,
        commitments: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self> {
        let transcript = Transcript::new(party.parameters, dealers, commitments)?;
        let randex_check = RandexCheck::new(&transcript, party);
        Ok(Self { transcript, randex_check, valid: Mutex::default() })
    }

    pub fn verify_evaluation(&self, evaluation: &[C::Scalar]) -> Result<()> {
        ensure(self.randex_check.accepts(evaluation), "the evaluation does not open its commitment")
    }

    pub fn find_bad_randex(&self, party: &Party, messages: &[Received]) -> Result<Vec<usize>> {
        party.find_bad_randex(&self.transcript, &self.randex_check, messages)
    }

    /// The senders of the invalid KEY messages. The valid ones are remembered.
    pub fn find_bad_keys(&self, party: &Party, messages: &[Received]) -> Vec<usize> {
        party.verify_keys::<C, K>(&self.transcript, messages, &mut lock(&self.valid))
    }

    /// Each key's public key and every public share, once k KEY messages have been valid.
    pub fn public_shares(&self) -> Result<Vec<K::Point>> {
        let Parameters { n, k, domain, .. } = self.transcript.parameters;
        complete_each::<K>(&lock(&self.valid), domain, n, k)
    }
}
