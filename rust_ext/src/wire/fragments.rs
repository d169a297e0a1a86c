//! The Reed-Solomon code that disseminates a broadcast (rules A.8 to A.10). It corrects errors as
//! well as erasures.
//!
//! The field is the integers modulo 2^61 - 1. Seven bytes of payload make one symbol, `dimension`
//! symbols make one polynomial, and member j's fragment is every polynomial's value at j.

use ff::{Field, PrimeField};

use super::received::Received;
use crate::algebra::lagrange::Lagrange;
use crate::algebra::polynomial::{dot, evaluate};
use crate::primitives::hash::Hash;
use crate::primitives::secret::Secret;
use crate::{Result, ensure};

#[derive(PrimeField)]
#[PrimeFieldModulus = "2305843009213693951"]
#[PrimeFieldGenerator = "37"]
#[PrimeFieldReprEndianness = "little"]
struct Symbol([u64; 1]);

const FIELD_BITS: u32 = 61;
const FIELD_ORDER: u64 = (1 << FIELD_BITS) - 1;
/// A symbol carries so many bytes of the payload.
const PAYLOAD_PER_SYMBOL: usize = 7;
/// A symbol takes so many bytes of a fragment.
const SYMBOL_SIZE: usize = 8;

/// Any `dimension` good fragments give back a payload of `length` bytes.
#[derive(Clone, Copy)]
pub struct Code {
    dimension: usize,
    length: usize,
}

struct Fragment {
    member: usize,
    /// Each polynomial's value at the member.
    values: Vec<Symbol>,
}

impl Code {
    pub fn new(dimension: usize, length: usize) -> Result<Self> {
        ensure(dimension > 0, "the dimension is zero")?;
        Ok(Self { dimension, length })
    }

    pub fn fragment_size(&self) -> usize {
        self.polynomials() * SYMBOL_SIZE
    }

    /// The fragment of each of these members.
    pub fn encode(&self, payload: &[u8], members: &[usize]) -> Vec<Vec<u8>> {
        let symbols: Vec<u64> = payload.chunks(PAYLOAD_PER_SYMBOL).map(to_word).collect();
        let mut fragments = vec![Vec::with_capacity(self.fragment_size()); members.len()];
        let xs: Vec<u64> = members.iter().map(|member| *member as u64 % FIELD_ORDER).collect();
        for polynomial in symbols.chunks(self.dimension) {
            // Horner's rule at all members side by side, so that no product waits for another.
            let mut values = vec![0; xs.len()];
            for coefficient in polynomial.iter().rev() {
                for (value, x) in values.iter_mut().zip(&xs) {
                    *value = fold(u128::from(*value) * u128::from(*x)) + coefficient;
                }
            }
            for (fragment, value) in fragments.iter_mut().zip(values) {
                fragment.extend((value % FIELD_ORDER).to_le_bytes());
            }
        }
        fragments
    }

    /// The payload that exactly `dimension` fragments of distinct members give, right or wrong.
    pub fn combine(&self, received: &[Received]) -> Result<Vec<u8>> {
        let fragments = self.read(received);
        let is_whole = fragments.len() == self.dimension && received.len() == self.dimension;
        ensure(is_whole, "a payload needs t + 1 fragments")?;
        Ok(self.interpolate(&fragments))
    }

    /// Decode the fragments of distinct members, correcting `(count - dimension) / 2` wrong ones.
    /// With more wrong than that the result may be wrong too, so the caller checks its digest.
    pub fn decode(&self, received: &[Received], seed: &Secret) -> Option<Vec<u8>> {
        let mut fragments = self.read(received);
        for position in self.locate_errors(&fragments, seed)?.into_iter().rev() {
            fragments.remove(position);
        }
        fragments.truncate(self.dimension);
        Some(self.interpolate(&fragments))
    }

    /// Those that have the right length.
    fn read(&self, received: &[Received]) -> Vec<Fragment> {
        let whole = received.iter().filter(|(_, bytes)| bytes.len() == self.fragment_size());
        let read = |&(member, bytes): &Received| Fragment {
            member,
            values: bytes.chunks(SYMBOL_SIZE).map(to_symbol).collect(),
        };
        whole.map(read).collect()
    }

    fn polynomials(&self) -> usize {
        self.length.div_ceil(PAYLOAD_PER_SYMBOL * self.dimension)
    }

    /// A liar's errors are all in its own fragment, so one secret mixture of the polynomials finds
    /// every liar.
    fn locate_errors(&self, fragments: &[Fragment], seed: &Secret) -> Option<Vec<usize>> {
        let mixer = to_symbol(&Hash::new("fragments").secret(seed).finish()[..SYMBOL_SIZE]);
        let mixed: Vec<Symbol> =
            fragments.iter().map(|fragment| evaluate(&fragment.values, mixer)).collect();
        lagrange_of(fragments).locate_errors(&mixed, self.dimension)
    }

    /// The payload, from exactly `dimension` fragments.
    fn interpolate(&self, fragments: &[Fragment]) -> Vec<u8> {
        let coefficient_weights = lagrange_of(fragments).coefficient_weights();
        let mut payload = Vec::with_capacity(self.fragment_size() * self.dimension);
        let mut values = vec![Symbol::ZERO; self.dimension];
        for polynomial in 0..self.polynomials() {
            for (value, fragment) in values.iter_mut().zip(fragments) {
                *value = fragment.values[polynomial];
            }
            for weights in &coefficient_weights {
                let coefficient = dot(weights, values.iter().copied());
                payload.extend(&coefficient.to_repr().0[..PAYLOAD_PER_SYMBOL]);
            }
        }
        payload.truncate(self.length);
        payload
    }
}

fn lagrange_of(fragments: &[Fragment]) -> Lagrange<Symbol> {
    Lagrange::of_members(fragments.iter().map(|fragment| fragment.member))
}

/// Up to eight little-endian bytes, reduced into the field.
fn to_symbol(bytes: &[u8]) -> Symbol {
    Symbol::from(to_word(bytes) % FIELD_ORDER)
}

fn to_word(bytes: &[u8]) -> u64 {
    let mut word = [0; SYMBOL_SIZE];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

/// A number of at most 2^61 + 2 for the same symbol as one below 2^123, since 2^61 stands for 1.
#[inline]
fn fold(product: u128) -> u64 {
    let sum = (product as u64 & FIELD_ORDER) + (product >> FIELD_BITS) as u64;
    (sum & FIELD_ORDER) + (sum >> FIELD_BITS)
}
