//! KEY: opening each member's public share against the commitments (rules F.3 and F.4; Algorithm 1,
//! lines 51, 52 and 55 to 58).
//!
//! Member j's message is `Y_j | Y'_j | proof`, where `Y_j = z(j) * G` and `Y'_j = z'(j) * H`. The
//! work is done in the group `C`. If the key is to lie in another group `K`, the message starts with
//! Y_j's twin there, and a pairing shows that both have the same logarithm.
//!
//! For a key set there is a Y_j, and a twin, for each key (rules M.3 and M.4). Y'_j and the proof
//! are then of the keys' sum, under the powers of a hash that is called the *mixer*.

use ff::Field;
use group::Group;
use zeroize::Zeroizing;

use super::completion::ValidShares;
use super::layout::{BLINDER, PAIR, VALUE};
use super::party::Party;
use super::randex::mix_pairs;
use super::transcript::{Transcript, WeightedMember};
use crate::algebra::domain::Domain;
use crate::algebra::polynomial::geometric;
use crate::curve::{Curve, Twin};
use crate::primitives::batch;
use crate::primitives::hash::Hash;
use crate::primitives::proof::{Equation, Statement, UncheckedProof};
use crate::primitives::secret::Secret;
use crate::wire::received::{Received, read_each};
use crate::{Result, ensure};

const NOT_PAIRS: &str = "an evaluation is two scalars for each key";

/// A KEY message that has been decoded, with its secret weights in the batch checks.
struct Claim<C: Curve, K: Curve> {
    sender: usize,
    /// The twin of each Y_j, in the key's group.
    public_shares: Vec<K::Point>,
    mixer: C::Scalar,
    /// Y_j and Y'_j, or for a set their sums.
    points: [C::Point; PAIR],
    proof: UncheckedProof<C>,
    /// The weight of the equation `Y_j + Y'_j = Z_j`.
    weight: C::Scalar,
    /// The weights of the proof's two equations.
    proof_weights: [C::Scalar; PAIR],
}

/// The shares that a member keeps: each z(j), plus its old share if this is a refresh (rule H.3).
pub fn key_shares<C: Curve>(
    evaluation: &[C::Scalar],
    old: Option<&[Secret]>,
) -> Result<Vec<Secret>> {
    let keys = evaluation.len() / PAIR;
    ensure(keys > 0 && old.is_none_or(|old| old.len() == keys), NOT_PAIRS)?;
    let share_of = |key: usize| {
        let mut share = Zeroizing::new(evaluation[PAIR * key + VALUE]);
        if let Some(old) = old {
            *share += *old[key].to_scalar::<C>()?;
        }
        Ok(Secret::from_scalar::<C>(&share))
    };
    (0..keys).map(share_of).collect()
}

impl Party {
    /// Y_j, Y'_j and a proof that this member knows both logarithms (Algorithm 1, lines 51 and 52).
    /// `commitments` are those of the dealers, as a transcript takes them.
    pub fn key_message<C: Curve, K: Twin<C>>(
        &self,
        dealers: &[usize],
        commitments: &[u8],
        evaluation: &[C::Scalar],
    ) -> Result<Vec<u8>> {
        ensure(evaluation.len() == PAIR * self.parameters.keys, NOT_PAIRS)?;
        let values = || evaluation.chunks(PAIR).map(|pair| &pair[VALUE]);
        let mut message = Vec::new();
        if K::IS_OTHER_GROUP {
            message.extend(values().flat_map(|value| K::encode_point(&K::mul_g(value))));
        }
        let public_shares: Vec<_> = values().map(C::mul_g).collect();
        message.extend(C::encode_points(&public_shares));

        let context = self.key_context(dealers, commitments);
        let (context, mixer) = self.bind_claim::<C>(context, self.me, &message);
        let witnesses = mix_pairs::<C>(evaluation, mixer);
        let points = [mix_points::<C>(&public_shares, mixer), C::mul_h(&witnesses[BLINDER])];
        message.extend(C::encode_point(&points[BLINDER]));
        let encoded = &message[message.len() - PAIR * C::POINT_SIZE..];
        let proof =
            key_statement::<C>(context, points, encoded).prove_for_batch(&witnesses, &self.seed);
        Ok([message, proof].concat())
    }

    /// Add the valid KEY messages to `valid`, and return the senders of the others (Algorithm 1,
    /// lines 55 to 58).
    pub fn verify_keys<C: Curve, K: Twin<C>>(
        &self,
        transcript: &Transcript<C>,
        messages: &[Received],
        valid: &mut ValidShares<K>,
    ) -> Vec<usize> {
        let context = self.key_context(&transcript.dealers, transcript.encoded_commitments());
        let (mut claims, mut culprits) =
            read_each(messages, |message| self.read_key::<C, K>(context.clone(), message));

        let check = match self.parameters.domain {
            Domain::RootsOfUnity if self.parameters.keys == 1 => {
                // Here every Z_j is cheap to have, so only the proofs are left for the batch.
                let expected = transcript.share_commitments();
                let wrong = claims.extract_if(.., |claim| {
                    claim.points[VALUE] + claim.points[BLINDER] != expected[claim.sender - 1]
                });
                culprits.extend(wrong.map(|claim| claim.sender));
                BatchCheck::Proofs
            }
            _ => BatchCheck::ProofsAndCommitments(transcript),
        };
        let wrong = batch::culprits_by_residue::<C, _>(&claims, &|part| check.residue(part));
        culprits.extend(wrong.iter().map(|claim| claim.sender));
        claims.retain(|claim| !culprits.contains(&claim.sender));

        if K::IS_OTHER_GROUP {
            let wrong = batch::culprits(&claims, &twins_match);
            culprits.extend(wrong.iter().map(|claim| claim.sender));
            claims.retain(|claim| !culprits.contains(&claim.sender));
        }
        valid.extend(claims.into_iter().map(|claim| (claim.sender, claim.public_shares)));
        culprits
    }

    fn read_key<C: Curve, K: Twin<C>>(
        &self,
        context: Hash,
        (sender, bytes): Received,
    ) -> Result<Claim<C, K>> {
        self.parameters.check_member(sender)?;
        let keys = self.parameters.keys;
        let twin_size = if K::IS_OTHER_GROUP { K::POINT_SIZE } else { 0 };
        let claimed_size = keys * (twin_size + C::POINT_SIZE);
        ensure(bytes.len() > claimed_size + C::POINT_SIZE, "the message is too short")?;
        let (claimed, rest) = bytes.split_at(claimed_size);
        let (twins, values) = claimed.split_at(keys * twin_size);
        let (blinder, proof) = rest.split_at(C::POINT_SIZE);

        // Each point is checked for the group. In a sum, small-order parts could cancel.
        let values = C::decode_points(values)?;
        let (context, mixer) = self.bind_claim::<C>(context, sender, claimed);
        let points = [mix_points::<C>(&values, mixer), C::decode_point(blinder)?];
        let encoded = &bytes[claimed_size - C::POINT_SIZE..][..PAIR * C::POINT_SIZE];
        let proof = key_statement::<C>(context, points, encoded).read_for_batch(proof)?;
        let twin_of = |key: usize| K::of(values[key], &twins[key * twin_size..][..twin_size]);
        let public_shares = (0..keys).map(twin_of).collect::<Result<_>>()?;
        let secret = self.randomness("key-weight").number(sender).bytes(bytes);
        let weight = |equation: usize| batch::weight(secret.clone().number(equation));
        Ok(Claim {
            sender,
            public_shares,
            mixer,
            points,
            proof,
            weight: weight(0),
            proof_weights: [weight(1), weight(2)],
        })
    }

    /// A set's covers the commitments too. Otherwise a faulty member could choose wrong points,
    /// work out their mixer, and only then deal secrets that make up for the errors.
    fn key_context(&self, dealers: &[usize], commitments: &[u8]) -> Hash {
        let hash = self.parameters.hash("key").number(dealers.len());
        let hash = dealers.iter().copied().fold(hash, Hash::number);
        if self.parameters.keys == 1 { hash } else { hash.bytes(commitments) }
    }

    /// The context of a sender's proof, and its mixer. `claimed` is its twins and each Y_j.
    fn bind_claim<C: Curve>(
        &self,
        context: Hash,
        sender: usize,
        claimed: &[u8],
    ) -> (Hash, C::Scalar) {
        let context = context.number(sender);
        if self.parameters.keys == 1 {
            return (context, C::Scalar::ONE);
        }
        let context = context.bytes(claimed);
        let mixer = context.clone().bytes(b"mixer").to_scalar::<C>();
        (context, mixer)
    }
}

/// The points' sum under the powers of `mixer`.
fn mix_points<C: Curve>(points: &[C::Point], mixer: C::Scalar) -> C::Point {
    match points {
        [only] => *only,
        _ => C::weighted_sum(geometric(C::Scalar::ONE, mixer), points.iter().copied()),
    }
}

/// The sender knows the logarithm of Y_j to the base G, and that of Y'_j to the base H.
///
/// `encoded` is the last Y_j and Y'_j as they are sent. For a set, `context` covers the other Y_j,
/// and so their sum.
fn key_statement<C: Curve>(
    context: Hash,
    points: [C::Point; PAIR],
    encoded: &[u8],
) -> Statement<C> {
    let equations = vec![
        Equation { image: points[VALUE], witness: VALUE, base: C::Point::generator() },
        Equation { image: points[BLINDER], witness: BLINDER, base: C::h() },
    ];
    Statement::with_encoded_images(context, equations, encoded)
}

fn twins_match<C: Curve, K: Twin<C>>(claims: &[Claim<C, K>]) -> bool {
    let mixed_twins = |claim: &Claim<C, K>| mix_points::<K>(&claim.public_shares, claim.mixer);
    let weights = || claims.iter().map(|claim| claim.weight);
    let values = C::weighted_sum(weights(), claims.iter().map(|claim| claim.points[VALUE]));
    let twins = K::weighted_sum(weights(), claims.iter().map(mixed_twins));
    K::same_logarithm(values, twins)
}

/// Which of the two checks of Algorithm 1, line 56, are made for many claims at once.
enum BatchCheck<'a, C: Curve> {
    Proofs,
    ProofsAndCommitments(&'a Transcript<C>),
}

impl<C: Curve> BatchCheck<'_, C> {
    /// The weighted sum of what each equation misses by. It is the identity if every claim is
    /// right, and otherwise only with probability 2^-128.
    fn residue<K: Curve>(&self, claims: &[Claim<C, K>]) -> C::Point {
        let mut terms = Vec::new();
        if let Self::ProofsAndCommitments(transcript) = self {
            let weighted = |claim: &Claim<C, K>| WeightedMember {
                member: claim.sender,
                weight: claim.weight,
                mixer: claim.mixer,
            };
            let sum: Vec<_> = claims.iter().map(weighted).collect();
            terms = transcript.commitment_terms(&sum);
        }

        let mut on_generators = [C::Scalar::ZERO; PAIR];
        for claim in claims {
            for part in [VALUE, BLINDER] {
                // The proof's equation is `response * base - challenge * Y - nonce point = 0`.
                let proof_weight = claim.proof_weights[part];
                on_generators[part] += proof_weight * claim.proof.responses[part];
                let mut on_point = proof_weight * claim.proof.challenge;
                // The commitment's equation is `Z_j - Y_j - Y'_j = 0`.
                if let Self::ProofsAndCommitments(_) = self {
                    on_point += claim.weight;
                }
                terms.push((on_point, -claim.points[part]));
                terms.push((proof_weight, -claim.proof.nonce_points[part]));
            }
        }
        terms.push((on_generators[VALUE], C::Point::generator()));
        terms.push((on_generators[BLINDER], C::h()));
        C::multi_exp(&terms)
    }
}
