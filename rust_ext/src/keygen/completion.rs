//! The public polynomial: completing it from k public shares, and checking its degree.
//!
//! Y_0 is the public key, and Y_j is member j's public share.

use std::collections::BTreeMap;

use ff::{BatchInvert, Field};
use group::Group;

use crate::algebra::domain::Domain;
use crate::algebra::lagrange::Lagrange;
use crate::algebra::ntt::{Ntt, position};
use crate::algebra::polynomial::point;
use crate::algebra::vanishing::vanishing;
use crate::curve::{Curve, mul_small};
use crate::primitives::hash::Hash;
use crate::{Result, ensure};

/// The public shares that have been verified so far, by member: the set H of Algorithm 1.
pub type PublicShares<C> = BTreeMap<usize, <C as Curve>::Point>;

/// The same for a key set: each member's public share of each key.
pub type ValidShares<C> = BTreeMap<usize, Vec<<C as Curve>::Point>>;

/// Y_0..Y_n of each key in turn (rule M.5).
pub fn complete_each<C: Curve>(
    known: &ValidShares<C>,
    domain: Domain,
    n: usize,
    k: usize,
) -> Result<Vec<C::Point>> {
    let keys = known.values().next().map_or(1, Vec::len);
    if keys == 1 {
        return complete::<C>(
            &known.iter().map(|(j, shares)| (*j, shares[0])).collect(),
            domain,
            n,
            k,
        );
    }
    ensure(known.len() >= k, "a key needs k public shares")?;

    // Every key has the same gaps, and so the same weights.
    let xs = [vec![C::Scalar::ZERO], domain.points(n)].concat();
    let basis = Lagrange::new(known.keys().take(k).map(|j| xs[*j]).collect());
    let gaps = (0..=n).filter(|j| !known.contains_key(j));
    let weights: BTreeMap<_, _> = gaps.map(|j| (j, basis.at(xs[j]))).collect();
    let point = |key: usize, j: usize| match known.get(&j) {
        Some(shares) => shares[key],
        None => C::weighted_sum(weights[&j].clone(), known.values().map(|shares| shares[key])),
    };
    Ok((0..keys).flat_map(|key| (0..=n).map(move |j| point(key, j))).collect())
}

/// Y_0..Y_n, from at least k known shares: interpolation (rule F.5; Algorithm 1, lines 59 and 60).
pub fn complete<C: Curve>(
    known: &PublicShares<C>,
    domain: Domain,
    n: usize,
    k: usize,
) -> Result<Vec<C::Point>> {
    ensure(known.len() >= k, "a key needs k public shares")?;
    ensure(known.keys().all(|member| (1..=n).contains(member)), "there is no such member")?;
    Ok(match domain {
        Domain::Integers => complete_by_lagrange::<C>(known, n, k),
        Domain::RootsOfUnity => complete_by_ntt::<C>(known, n),
    })
}

fn complete_by_lagrange<C: Curve>(known: &PublicShares<C>, n: usize, k: usize) -> Vec<C::Point> {
    let basis = Lagrange::<C::Scalar>::of_members(known.keys().copied().take(k));
    fill_gaps::<C>(known, n, |j| C::weighted_sum(basis.at(point(j)), known.values().copied()))
}

/// This takes two transforms in the exponent. Let M vanish at the missing points, with M(0) = 1.
/// Then E = Y * M is known on the whole domain, `Y(0) = E(0)`, and at a missing point `Y = E' / M'`.
fn complete_by_ntt<C: Curve>(known: &PublicShares<C>, n: usize) -> Vec<C::Point> {
    let size = n.next_power_of_two();
    let ntt = Ntt::<C::Scalar>::new(size);

    // These are the values of M(x) and of x * M'(x) on the domain.
    let missing: Vec<usize> = (0..size).filter(|e| !known.contains_key(&(e + 1))).collect();
    let m = vanishing(&ntt, &mut vec![C::Scalar::ZERO; size], &missing);
    let derivative = m.iter().enumerate().map(|(degree, term)| *term * point::<C::Scalar>(degree));
    let m_slopes = ntt.evaluate(derivative.collect(), C::Scalar::ZERO, size);
    let m_values = ntt.evaluate(m, C::Scalar::ZERO, size);

    // These are the coefficients of E and the values of x * E'(x), both times `size`.
    let mut e = vec![C::Point::identity(); size];
    for (j, share) in known {
        e[position(j - 1, size)] = *share * m_values[j - 1];
    }
    ntt.backward(&mut e, 0);
    let derivative = e.iter().enumerate().map(|(degree, term)| mul_small(term, degree as u64));
    let e_slopes = ntt.evaluate(derivative.collect(), C::Point::identity(), size);

    let divisors = [C::Scalar::ONE].into_iter().chain(m_slopes);
    let mut scales: Vec<_> = divisors.map(|divisor| divisor * point::<C::Scalar>(size)).collect();
    scales.iter_mut().batch_invert();
    fill_gaps::<C>(known, n, |j| {
        let numerator = if j == 0 { e[0] } else { e_slopes[j - 1] };
        numerator * scales[j]
    })
}

/// Y_0..Y_n, with `solve` for each one that is not known.
fn fill_gaps<C: Curve>(
    known: &PublicShares<C>,
    n: usize,
    solve: impl Fn(usize) -> C::Point,
) -> Vec<C::Point> {
    (0..=n).map(|j| known.get(&j).copied().unwrap_or_else(|| solve(j))).collect()
}

/// Check that Y_0..Y_n are a real key and lie on a polynomial of degree exactly k - 1.
pub fn verify_degree<C: Curve>(encoded: &[&[u8]], domain: Domain, k: usize) -> Result<()> {
    ensure((1..encoded.len()).contains(&k), "the threshold is out of range")?;
    let points: Vec<_> = encoded.iter().map(|y| C::decode_point(y)).collect::<Result<_>>()?;
    ensure(!C::is_identity(&points[0]), "the public key is the identity")?;

    // The parity check is hashed from the points, so they cannot be chosen to suit it.
    let context = Hash::new("degree").number(k).number(domain as usize);
    let seed = encoded.iter().copied().fold(context, Hash::bytes).to_scalar::<C>();
    let n = points.len() - 1;
    let basis = match domain {
        Domain::Integers => Lagrange::of_members(0..=n),
        Domain::RootsOfUnity => Lagrange::new([vec![C::Scalar::ZERO], domain.points(n)].concat()),
    };
    let fits = |dimension: usize| {
        let weights = basis.parity_check(dimension, seed);
        C::is_identity(&C::weighted_sum(weights, points.iter().copied()))
    };
    ensure(
        fits(k),
        "the public key and the public shares are not on one polynomial of that degree",
    )?;
    ensure(!fits(k - 1), "fewer shares than the threshold determine the key")
}
