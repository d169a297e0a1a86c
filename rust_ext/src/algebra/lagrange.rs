//! Lagrange interpolation, and locating errors among a polynomial's values.
//!
//! The running time depends on the points and on the errors, never on the polynomial itself.

use ff::{BatchInvert, Field, PrimeField};

use super::polynomial::{add_geometric, dot, evaluate, from_roots, geometric_sum, point};

/// Interpolation through a fixed set of distinct points.
pub struct Lagrange<F> {
    xs: Vec<F>,
    /// For each i, the inverse of the product of `xs[i] - xs[j]` over all other j.
    barycentric_weights: Vec<F>,
}

impl<F: PrimeField> Lagrange<F> {
    pub fn new(xs: Vec<F>) -> Self {
        let denominator = |i: usize| {
            let others = xs[..i].iter().chain(&xs[i + 1..]);
            others.map(|other| xs[i] - other).product()
        };
        let denominators = (0..xs.len()).map(denominator).collect();
        Self::from_denominators(xs, denominators)
    }

    /// The same for members who sit at the integers, which is quicker.
    pub fn of_members(members: impl IntoIterator<Item = usize>) -> Self {
        let members: Vec<usize> = members.into_iter().collect();
        let denominators = members.iter().map(|i| product_of_differences(*i, &members)).collect();
        Self::from_denominators(members.into_iter().map(point).collect(), denominators)
    }

    fn from_denominators(xs: Vec<F>, mut denominators: Vec<F>) -> Self {
        denominators.iter_mut().batch_invert();
        Self { xs, barycentric_weights: denominators }
    }

    /// The weights that turn values at the points into the value at `x`.
    pub fn at(&self, x: F) -> Vec<F> {
        // Weight i takes `x - xs[j]` for every other j: first those before it, then those after.
        let mut weights = self.barycentric_weights.clone();
        let mut before = F::ONE;
        for (weight, own) in weights.iter_mut().zip(&self.xs) {
            *weight *= before;
            before *= x - own;
        }
        let mut after = F::ONE;
        for (weight, own) in weights.iter_mut().zip(&self.xs).rev() {
            *weight *= after;
            after *= x - own;
        }
        weights
    }

    /// Row r holds the weights that turn values at the points into coefficient r.
    pub fn coefficient_weights(&self) -> Vec<Vec<F>> {
        let count = self.xs.len();
        let vanishing = from_roots(&self.xs);
        let mut rows = vec![vec![F::ZERO; count]; count];
        for (i, (x, weight)) in self.xs.iter().zip(&self.barycentric_weights).enumerate() {
            // Column i is the vanishing polynomial without its root i, by synthetic division.
            let mut quotient = F::ZERO;
            for (row, coefficient) in rows.iter_mut().rev().zip(vanishing.iter().rev()) {
                quotient = quotient * x + coefficient;
                row[i] = quotient * weight;
            }
        }
        rows
    }

    /// Weights under which the values of every polynomial of at most `dimension` coefficients sum
    /// to zero. For an unpredictable `seed`, no other values do.
    pub fn parity_check(&self, dimension: usize, seed: F) -> Vec<F> {
        let redundancy = self.xs.len().saturating_sub(dimension);
        // The coefficients of the dual code's polynomial are the powers of the seed.
        let weighted_points = self.xs.iter().zip(&self.barycentric_weights);
        weighted_points.map(|(x, weight)| geometric_sum(seed * x, redundancy) * weight).collect()
    }

    /// Whether `values` lie on a polynomial of `dimension` coefficients, by one parity check.
    pub fn fits(&self, values: &[F], dimension: usize, seed: F) -> bool {
        dot(&self.parity_check(dimension, seed), values.iter().copied()).is_zero().into()
    }

    /// The positions at which `values` depart from a polynomial of `dimension` coefficients, if
    /// there are at most `(len - dimension) / 2`. No point may be 0.
    pub fn locate_errors(&self, values: &[F], dimension: usize) -> Option<Vec<usize>> {
        // The syndromes depend on the errors alone, so what follows may take variable time.
        let redundancy = self.xs.len().checked_sub(dimension)?;
        let mut syndromes = vec![F::ZERO; redundancy];
        for ((x, weight), value) in self.xs.iter().zip(&self.barycentric_weights).zip(values) {
            add_geometric(&mut syndromes, *value * weight, *x);
        }
        let mut locator = berlekamp_massey(&syndromes);
        locator.reverse();
        let is_root = |i: &usize| evaluate(&locator, self.xs[*i]).is_zero_vartime();
        let errors: Vec<usize> = (0..self.xs.len()).filter(is_root).collect();

        let found_every_root = errors.len() == locator.len() - 1;
        let is_within_radius = 2 * errors.len() <= redundancy;
        (found_every_root && is_within_radius).then_some(errors)
    }
}

/// The product of `member - other` over all the other members.
fn product_of_differences<F: PrimeField>(member: usize, members: &[usize]) -> F {
    // The differences are small, so several are multiplied as integers for each field operation.
    let mut product = F::ONE;
    let mut pending = 1u64;
    for other in members.iter().filter(|other| **other != member) {
        let difference = member.abs_diff(*other) as u64;
        match pending.checked_mul(difference) {
            Some(larger) => pending = larger,
            None => {
                product *= F::from(pending);
                pending = difference;
            }
        }
    }
    product *= F::from(pending);
    let negative_factors = members.iter().filter(|other| **other > member).count();
    if negative_factors % 2 == 1 { -product } else { product }
}

/// A multiple of the shortest linear recurrence that generates `sequence`, found without division.
fn berlekamp_massey<F: Field>(sequence: &[F]) -> Vec<F> {
    let mut current = vec![F::ONE];
    let mut length = 0;
    // These describe the recurrence from before the length last grew, `gap` steps ago.
    let mut previous = vec![F::ONE];
    let mut previous_discrepancy = F::ONE;
    let mut gap = 1;
    for i in 0..sequence.len() {
        let discrepancy = dot(&current, sequence[..=i].iter().rev().copied());
        if discrepancy.is_zero_vartime() {
            gap += 1;
            continue;
        }
        let mut next: Vec<F> = current.iter().map(|term| *term * previous_discrepancy).collect();
        next.resize(next.len().max(previous.len() + gap), F::ZERO);
        for (term, old) in next[gap..].iter_mut().zip(&previous) {
            *term -= discrepancy * old;
        }
        if 2 * length <= i {
            length = i + 1 - length;
            previous = current;
            previous_discrepancy = discrepancy;
            gap = 1;
        } else {
            gap += 1;
        }
        current = next;
    }
    current.resize(length + 1, F::ZERO);
    current
}
