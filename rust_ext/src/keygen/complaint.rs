//! Complaints about a delivered dealing, and the recovery of the victim's share: complete secret
//! sharing (rules B.7 to B.10).

use curve25519_dalek::RistrettoPoint;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::dealing::Dealing;
use super::layout::{BLINDER, PAIR, VALUE};
use super::party::Party;
use crate::algebra::polynomial::{dot, point};
use crate::curve::{Curve, Ristretto255, Scalars};
use crate::primitives::batch;
use crate::primitives::commitment::{Commitment, evaluate_in_exponent};
use crate::primitives::hash::Hash;
use crate::primitives::proof::{PROOF_SIZE, Statement};
use crate::wire::received::{Received, find_bad};
use crate::{Result, ensure};

const COMPLAINT_SIZE: usize = Ristretto255::POINT_SIZE + PROOF_SIZE;

impl Party {
    /// COMPLAIN (rule B.7): reveal the point that opens this member's share of one dealing, and
    /// prove that it is the true one.
    pub fn complain<C: Curve>(&self, dealing: &Dealing<C>) -> Vec<u8> {
        let shared = *self.decryption_key.shared_point(&dealing.ephemeral_key);
        let statement = self.complaint_statement(dealing, self.me, shared);
        let proof = self.decryption_key.prove(&statement, &self.seed);
        [Ristretto255::encode_point(&shared), proof].concat()
    }

    /// Succeed only if the complaint is upheld (rule B.8), which shows that the dealer is faulty.
    /// Of a dispersed dealing it needs the victim's ciphertext, which the caller has found under
    /// the root.
    pub fn verify_complaint<C: Curve>(
        &self,
        dealing: &Dealing<C>,
        (victim, complaint): Received,
        dispersed: &[u8],
    ) -> Result<()> {
        self.parameters.check_member(victim)?;
        ensure(complaint.len() == COMPLAINT_SIZE, "the complaint has the wrong length")?;
        let (shared, proof) = complaint.split_at(Ristretto255::POINT_SIZE);
        let shared = Ristretto255::decode_point(shared)?;
        self.complaint_statement(dealing, victim, shared).verify(proof)?;

        let share = self.decrypt_share(dealing, victim, &shared, dispersed);
        let is_good = share.is_ok_and(|share| dealing.is_good_share(victim, &share));
        ensure(!is_good, "the share is good")
    }

    /// HELP (rule B.9): this member's share of the dealing, encrypted to a victim.
    pub fn help<C: Curve>(
        &self,
        dealing: &Dealing<C>,
        share: &[C::Scalar],
        victim: usize,
    ) -> Result<Vec<u8>> {
        self.parameters.check_member(victim)?;
        Ok(self.encrypt_to::<C>(victim, self.help_context(dealing), share))
    }

    /// The helpers whose HELP is malformed, or is not their share of the dealing.
    ///
    /// A share's equations are summed under secret weights, so a bad one passes with probability
    /// 2^-128. The commitments are summed only once.
    pub fn find_bad_help<C: Curve>(&self, dealing: &Dealing<C>, helps: &[Received]) -> Vec<usize> {
        let (weights, mixed) = dealing.mixed.get_or_init(|| {
            let secret = self.source_of_weights(dealing, &[]);
            let commitments = dealing.commitments();
            let weights = (0..commitments.len()).map(|i| batch::weight(secret.clone().number(i)));
            let weights: Scalars<C> = Zeroizing::new(weights.collect());
            let mixed = Commitment::mix(commitments, &weights);
            (weights, mixed)
        });
        find_bad(helps, |(helper, help)| {
            let share = self.read_help(dealing, (helper, help))?;
            let sum =
                |part| Zeroizing::new(dot(weights, share.iter().skip(part).step_by(PAIR).copied()));
            let opens =
                C::commit(&sum(VALUE), &sum(BLINDER)) == evaluate_in_exponent(mixed, helper);
            ensure(opens, "the share is not the helper's")
        })
    }

    /// The recovery of this member's share, from exactly t + 1 HELP (rule B.10).
    ///
    /// Only the result is checked. That is enough, since a share that opens the commitments is
    /// the true one however it was found.
    pub fn interpolate_help<C: Curve>(
        &self,
        dealing: &Dealing<C>,
        helps: &[Received],
    ) -> Result<Scalars<C>> {
        let read = |help: Received| self.read_help(dealing, help);
        let share = self.interpolate_messages::<C>(helps, point(self.me), read)?;
        ensure(dealing.is_good_share(self.me, &share), "the recovered share is not good")?;
        Ok(share)
    }

    fn read_help<C: Curve>(&self, dealing: &Dealing<C>, help: Received) -> Result<Scalars<C>> {
        self.decrypt_from::<C>(help, self.help_context(dealing), dealing.layout.share_length)
    }

    fn help_context<C: Curve>(&self, dealing: &Dealing<C>) -> Hash {
        self.parameters.hash("help").number(dealing.dealer)
    }

    /// `shared` is to the dealer's ephemeral key as the victim's one-use key is to G.
    fn complaint_statement<C: Curve>(
        &self,
        dealing: &Dealing<C>,
        victim: usize,
        shared: RistrettoPoint,
    ) -> Statement<Ristretto255> {
        let context = self.parameters.hash("complaint").number(dealing.dealer).number(victim);
        let context = context.bytes(&Sha256::digest(dealing.payload()));
        let victims_key = self.peer(victim).encryption_key;
        Statement::equality(context, victims_key, dealing.ephemeral_key, shared)
    }
}
