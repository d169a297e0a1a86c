//! The proof that an old holder deals its true share in a reshare (rule K.1).
//!
//! A *pledge* is `V | proof | endorsement`. V is the holder's public share in the working group,
//! and the proof shows that the dealing's first commitment is V plus a multiple of H. The
//! endorsement is a signature, which the caller makes and checks.
//!
//! For a key set, V and that commitment are sums over the keys, under `weights` (rule M.8).

use ff::Field;
use zeroize::Zeroizing;

use super::party::Party;
use crate::Result;
use crate::algebra::polynomial::{dot, geometric};
use crate::curve::Curve;
use crate::primitives::commitment::Commitment;
use crate::primitives::identity::SIGNATURE_SIZE;
use crate::primitives::proof::{PROOF_SIZE, Statement};

pub fn size<C: Curve>() -> usize {
    C::POINT_SIZE + PROOF_SIZE + SIGNATURE_SIZE
}

/// The V of a pledge.
pub fn public_share<C: Curve>(pledge: &[u8]) -> Result<C::Point> {
    C::decode_point(pledge.get(..C::POINT_SIZE).unwrap_or_default())
}

impl Party {
    /// The weight of each key in a pledge: the powers of a hash of all the dealing's commitments.
    /// A holder must choose its errors before it can know them. The first weight is 1.
    pub(super) fn pledge_weights<C: Curve>(
        &self,
        dealer: usize,
        commitments: &[u8],
    ) -> Vec<C::Scalar> {
        let hash = self.parameters.hash("pledge-weights").number(dealer).bytes(commitments);
        geometric(C::Scalar::ONE, hash.to_scalar::<C>()).take(self.parameters.keys).collect()
    }

    /// The pledge for this holder's dealing of `shares` under `blinders`.
    pub(super) fn make_pledge<C: Curve>(
        &self,
        commitments: &[u8],
        shares: &[C::Scalar],
        blinders: &[C::Scalar],
        endorsement: &[u8; SIGNATURE_SIZE],
    ) -> Vec<u8> {
        let weights = self.pledge_weights::<C>(self.me, commitments);
        let share = Zeroizing::new(dot(&weights, shares.iter().copied()));
        let blinder = Zeroizing::new(dot(&weights, blinders.iter().copied()));
        let public_share = C::mul_g(&share);
        let statement = self.pledge_statement::<C>(self.me, public_share, C::mul_h(&blinder));
        let proof = statement.prove_one(&blinder, &self.seed);
        [&C::encode_point(&public_share)[..], &proof, endorsement].concat()
    }

    /// Check a pledge of the right size against the dealing's encoded commitments.
    pub(super) fn verify_pledge<C: Curve>(
        &self,
        dealer: usize,
        pledge: &[u8],
        commitments: &[u8],
    ) -> Result<()> {
        let each = commitments.chunks(self.parameters.commitment_size::<C>());
        let constants = each.map(Commitment::<C>::read_constant).collect::<Result<Vec<_>>>()?;
        let commitment = C::weighted_sum(self.pledge_weights::<C>(dealer, commitments), constants);
        let public_share = public_share::<C>(pledge)?;
        let proof = &pledge[C::POINT_SIZE..][..PROOF_SIZE];
        self.pledge_statement::<C>(dealer, public_share, commitment - public_share).verify(proof)
    }

    fn pledge_statement<C: Curve>(
        &self,
        dealer: usize,
        public_share: C::Point,
        blinding: C::Point,
    ) -> Statement<C> {
        let context = self.parameters.hash("pledge").number(dealer).point::<C>(&public_share);
        Statement::logarithm(context, C::h(), blinding)
    }
}
