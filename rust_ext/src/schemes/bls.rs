//! Threshold BLS signatures: Ethereum's for a key in G1, and drand quicknet's for a key in G2.

use blstrs::{G1Projective, G2Projective, Scalar};
use group::Group;

use super::aggregate::Shares;
use super::shared_key::SharedKey;
use crate::curve::{Bls12381, Bls12381G2, Curve, Pippenger, pairings_equal};
use crate::primitives::batch;
use crate::primitives::hash::Hash;
use crate::wire::received::{Received, senders};
use crate::{Result, ensure};

/// A group of BLS keys, with its ciphersuite.
pub trait Bls: Curve<Scalar = Scalar> {
    /// The other group, in which messages are hashed and signatures lie.
    type Signatures: Pippenger;
    const TAG: &[u8];

    /// The pairing check: whether `signature` is to `hashed` as `key` is to the generator.
    fn holds(key: Self::Point, hashed: Signature<Self>, signature: Signature<Self>) -> bool;
}

pub type Signature<B> = <<B as Bls>::Signatures as Curve>::Point;

impl Bls for Bls12381 {
    type Signatures = Bls12381G2;
    const TAG: &[u8] = b"BLS_SIG_BLS12381G2_XMD:SHA-256_SSWU_RO_POP_";

    fn holds(key: G1Projective, hashed: G2Projective, signature: G2Projective) -> bool {
        pairings_equal((key, hashed), (G1Projective::generator(), signature))
    }
}

impl Bls for Bls12381G2 {
    type Signatures = Bls12381;
    const TAG: &[u8] = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_";

    fn holds(key: G2Projective, hashed: G1Projective, signature: G1Projective) -> bool {
        pairings_equal((hashed, key), (signature, G2Projective::generator()))
    }
}

/// A message, hashed to the curve once for any number of keys.
pub struct Hashed<B: Bls>(Signature<B>);

/// A signature that has been decoded, with its weight in the batch checks.
struct Claim<B: Bls> {
    position: usize,
    weight: Scalar,
    key: B::Point,
    signature: Signature<B>,
}

impl<B: Bls> Hashed<B> {
    pub fn new(message: &[u8]) -> Self {
        Self(B::Signatures::hash_to_curve(B::TAG, message))
    }

    /// A partial signature, which is an ordinary one under the member's public share.
    pub fn sign(&self, share: &Scalar) -> Vec<u8> {
        B::Signatures::encode_point(&(self.0 * share))
    }

    /// The positions of the signatures that are not their keys', by weighted batch checks.
    pub fn find_bad(&self, signed: &[(Result<B::Point>, &[u8])]) -> Vec<usize> {
        // The weights depend on every signature, so none can be chosen to suit them.
        let mut seed = Hash::new("bls-batch").point::<B::Signatures>(&self.0);
        let mut decoded = Vec::new();
        let mut bad = Vec::new();
        for (position, (key, bytes)) in signed.iter().enumerate() {
            if let (Ok(key), Ok(signature)) = (key, B::Signatures::decode_nonzero(bytes)) {
                seed = seed.point::<B>(key).bytes(bytes);
                decoded.push((position, *key, signature));
            } else {
                bad.push(position);
            }
        }
        let weighed = |(position, key, signature)| {
            let weight = batch::weight(seed.clone().number(position));
            Claim::<B> { position, weight, key, signature }
        };
        let claims: Vec<_> = decoded.into_iter().map(weighed).collect();
        let culprits = batch::culprits(&claims, &|claims| self.all_hold(claims));
        bad.extend(culprits.into_iter().map(|claim| claim.position));
        bad.sort_unstable();
        bad
    }

    fn all_hold(&self, claims: &[Claim<B>]) -> bool {
        if let [claim] = claims {
            return B::holds(claim.key, self.0, claim.signature);
        }
        let weights = || claims.iter().map(|claim| claim.weight);
        let key = B::weighted_sum(weights(), claims.iter().map(|claim| claim.key));
        let signatures = claims.iter().map(|claim| claim.signature);
        B::holds(key, self.0, B::Signatures::weighted_sum(weights(), signatures))
    }
}

pub fn sign<B: Bls>(share: &Scalar, message: &[u8]) -> Vec<u8> {
    Hashed::<B>::new(message).sign(share)
}

pub fn verify<B: Bls>(public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<()> {
    let key = B::decode_nonzero(public_key)?;
    let signature = B::Signatures::decode_point(signature)?;
    ensure(B::holds(key, Hashed::<B>::new(message).0, signature), "the signature does not verify")
}

/// What the partials of a quorum come to. The caller must verify it.
pub fn interpolate<B: Bls>(key: &SharedKey<B>, partials: &[Received]) -> Result<Signature<B>> {
    let members = senders(partials);
    key.check_quorum(&members)?;
    let decoded = partials.iter().map(|(_, bytes)| B::Signatures::decode_nonzero(bytes));
    let points = B::Signatures::all_to_affine(&decoded.collect::<Result<Vec<_>>>()?);
    Ok(Shares::<B::Signatures> { domain: key.domain, n: key.n(), members, points }.aggregate(None))
}

/// The key's signature, from the partials of a quorum. Only the result is verified.
pub fn combine<B: Bls>(
    key: &SharedKey<B>,
    message: &[u8],
    partials: &[Received],
) -> Result<Vec<u8>> {
    let signature = interpolate(key, partials)?;
    ensure(B::holds(key.public_key, Hashed::<B>::new(message).0, signature), "a partial is wrong")?;
    Ok(B::Signatures::encode_point(&signature))
}

/// The positions of the wrong partials. A member may appear twice.
pub fn find_bad<B: Bls>(key: &SharedKey<B>, message: &[u8], partials: &[Received]) -> Vec<usize> {
    let signed: Vec<_> = partials.iter().map(|(j, bytes)| (key.public_share(*j), *bytes)).collect();
    Hashed::<B>::new(message).find_bad(&signed)
}
