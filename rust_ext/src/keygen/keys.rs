//! KEY: from the members' points on the key polynomial to the public key (F.3 to F.5).

use std::collections::BTreeMap;

use ff::Field;
use group::Group;

use super::transcript::Transcript;
use super::{Party, Received};
use crate::curve::Curve;
use crate::hash::Hash;
use crate::poly::{Lagrange, point};
use crate::proof::{Equation, Statement, proof_size};
use crate::{Invalid, Result, ensure};

/// The public shares that have been verified so far, by member.
pub type PublicShares<C> = BTreeMap<usize, <C as Curve>::Point>;

/// A KEY message whose proof holds, and its secret weight in the batch check.
struct Claim<C: Curve> {
    sender: usize,
    public_share: C::Point,
    blinder: C::Point,
    weight: C::Scalar,
}

impl Party {
    /// `z(j) * G`, `z'(j) * H` and a proof that this member knows both logarithms.
    pub fn key_message<C: Curve>(
        &self,
        dealers: &[usize],
        evaluation: &[C::Scalar],
    ) -> Result<Vec<u8>> {
        let [value, blinder] = evaluation else {
            return Err(Invalid("an evaluation is two scalars"));
        };
        let (value, blinder) = (C::mul_g(value), C::mul_h(blinder));
        let statement = key_statement::<C>(self.key_context(dealers), self.me, value, blinder);
        let proof = statement.prove(evaluation, &self.seed);
        Ok([C::encode_point(&value), C::encode_point(&blinder), proof].concat())
    }

    /// Add the valid KEY messages to `valid`, and return the senders of the others.
    pub fn verify_keys<C: Curve>(
        &self,
        transcript: &Transcript<C>,
        messages: &[Received],
        valid: &mut PublicShares<C>,
    ) -> Vec<usize> {
        let context = self.key_context(&transcript.dealers);
        let (mut claims, mut culprits) = (Vec::new(), Vec::new());
        for message in messages {
            match self.read_key::<C>(context.clone(), *message) {
                Ok(claim) => claims.push(claim),
                Err(_) => culprits.push(message.0),
            }
        }
        bisect(transcript, &claims, residue(transcript, &claims), &mut culprits);
        claims.retain(|claim| !culprits.contains(&claim.sender));
        valid.extend(claims.iter().map(|claim| (claim.sender, claim.public_share)));
        culprits
    }

    fn read_key<C: Curve>(&self, context: Hash, (sender, bytes): Received) -> Result<Claim<C>> {
        self.parameters.check_member(sender)?;
        ensure(bytes.len() == 2 * C::POINT_SIZE + proof_size(2), "wrong length")?;
        let (points, proof) = bytes.split_at(2 * C::POINT_SIZE);
        let public_share = C::decode_point(&points[..C::POINT_SIZE])?;
        let blinder = C::decode_point(&points[C::POINT_SIZE..])?;
        key_statement::<C>(context, sender, public_share, blinder).verify(proof)?;
        let random = self.randomness("key-weight").number(sender).bytes(bytes).finish();
        let weight = u128::from_le_bytes(*random.first_chunk().expect("64 bytes hold 16"));
        let weight = C::Scalar::from(weight as u64)
            + C::Scalar::from((weight >> 64) as u64) * (C::Scalar::from(u64::MAX) + C::Scalar::ONE);
        Ok(Claim { sender, public_share, blinder, weight })
    }

    fn key_context(&self, dealers: &[usize]) -> Hash {
        let hash = self.parameters.hash("key").number(dealers.len());
        dealers.iter().fold(hash, |hash, dealer| hash.number(*dealer))
    }
}

fn key_statement<C: Curve>(
    context: Hash,
    sender: usize,
    value: C::Point,
    blinder: C::Point,
) -> Statement<C> {
    let equations = vec![
        Equation { image: value, witness: 0, base: C::Point::generator() },
        Equation { image: blinder, witness: 1, base: C::h() },
    ];
    Statement::new(context.number(sender), equations)
}

/// The weighted sum of `Z_j - Y_j - Y'_j`: the identity if and only if every claim is right.
fn residue<C: Curve>(transcript: &Transcript<C>, claims: &[Claim<C>]) -> C::Point {
    let mixture: Vec<_> = claims.iter().map(|claim| (claim.weight, claim.sender)).collect();
    let mut terms = transcript.commitment_terms(&mixture);
    terms.extend(claims.iter().map(|claim| (claim.weight, -(claim.public_share + claim.blinder))));
    C::multi_exp(&terms)
}

/// Find the wrong claims. Residues add up, so each split costs one multi-exponentiation.
fn bisect<C: Curve>(
    transcript: &Transcript<C>,
    claims: &[Claim<C>],
    total: C::Point,
    culprits: &mut Vec<usize>,
) {
    match claims {
        _ if bool::from(total.is_identity()) => {}
        [] => {}
        [claim] => culprits.push(claim.sender),
        _ => {
            let (left, right) = claims.split_at(claims.len() / 2);
            let part = residue(transcript, left);
            bisect(transcript, left, part, culprits);
            bisect(transcript, right, total - part, culprits);
        }
    }
}

/// The public key and every member's public share, Y_0..Y_n, from at least k known shares.
pub fn complete<C: Curve>(known: &PublicShares<C>, n: usize, k: usize) -> Result<Vec<C::Point>> {
    ensure(known.len() >= k, "a key needs k public shares")?;
    let basis = Lagrange::<C::Scalar>::of_members(known.keys().copied().take(k));
    let interpolate = |j: usize| {
        let terms = basis.at(point(j)).into_iter().zip(known.values().copied());
        C::multi_exp(&terms.collect::<Vec<_>>())
    };
    Ok((0..=n).map(|j| known.get(&j).copied().unwrap_or_else(|| interpolate(j))).collect())
}

/// Check that Y_0..Y_n are a real key and lie on a polynomial of degree exactly k - 1.
pub fn verify_degree<C: Curve>(encoded: &[&[u8]], k: usize) -> Result<()> {
    ensure((1..encoded.len()).contains(&k), "the threshold is out of range")?;
    let points: Vec<_> = encoded.iter().map(|y| C::decode_point(y)).collect::<Result<_>>()?;
    ensure(!bool::from(points[0].is_identity()), "the public key is the identity")?;
    let seed = encoded.iter().fold(Hash::new("degree"), |hash, y| hash.bytes(y)).to_scalar::<C>();
    let basis = Lagrange::<C::Scalar>::of_members(0..points.len());
    let fits = |dimension: usize| {
        let terms = basis.parity_check(dimension, seed).into_iter().zip(points.iter().copied());
        bool::from(C::multi_exp(&terms.collect::<Vec<_>>()).is_identity())
    };
    ensure(
        fits(k),
        "the public key and the public shares are not on one polynomial of that degree",
    )?;
    ensure(!fits(k - 1), "fewer shares than the threshold determine the key")
}
