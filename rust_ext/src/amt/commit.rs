//! KZG commitments to secret polynomials: sums of the powers of tau, in constant time.
//!
//! Pippenger's buckets would index memory by secret digits. Here every digit reads a whole row of a
//! table, and makes one addition. Hundreds of independent sums, the *lanes*, advance together in
//! affine form and share each inversion. Digits are odd and every lane starts from H, so no addition
//! meets a special case unless the logarithm of H is known.

use std::borrow::Cow;
use std::hint::black_box;
use std::sync::{LazyLock, OnceLock};

use blst::{blst_fp, blst_p1_affine};
use blstrs::{G1Affine, G1Projective, Scalar};
use ff::{Field, PrimeField};
use group::Group;
use rayon::prelude::*;
use subtle::{Choice, ConstantTimeEq};
use zeroize::Zeroizing;

use crate::curve::{Bls12381 as G1, Curve, Pippenger};

const WIDTH: usize = 5;
const DIGITS: usize = 51;

/// The odd multiples of a point, from 1 to 31.
type Row = [blst_p1_affine; 1 << (WIDTH - 1)];

/// The first powers have a row for each digit's place too, so short sums need no doublings.
const COMBED: usize = 16;
/// Longer polynomials are cut into pieces, of which several make one task.
const PIECE: usize = 256;
const PIECES_PER_TASK: usize = 8;
const LANES_PER_TASK: usize = 256;
/// Rows take 1.5 KiB a power. Later powers are used too seldom to keep theirs.
const KEPT_PIECES: usize = 128;

#[derive(Default)]
pub struct Tables {
    comb: OnceLock<Vec<Row>>,
    pieces: OnceLock<Vec<OnceLock<Vec<Row>>>>,
}

impl Tables {
    /// The commitment to each polynomial. All are of one length, which `powers` must reach.
    pub fn commit(&self, powers: &[G1Affine], polynomials: &[&[Scalar]]) -> Vec<G1Projective> {
        let length = polynomials.first().map_or(0, |polynomial| polynomial.len());
        assert!(length <= powers.len() && polynomials.iter().all(|p| p.len() == length));
        if length <= COMBED && polynomials.len() >= 2 * COMBED {
            let comb = self.comb.get_or_init(|| comb_rows(&powers[..COMBED.min(powers.len())]));
            let tasks: Vec<_> = polynomials.chunks(LANES_PER_TASK).collect();
            return run(&tasks, |task| sum_combed(comb, task)).concat();
        }

        // By start, so that neighbours use the same rows and only the last pieces can be shorter.
        let starts = (0..length).step_by(PIECE);
        let pieces: Vec<_> =
            starts.flat_map(|start| (0..polynomials.len()).map(move |i| (i, start))).collect();
        let (whole, short) = pieces.split_at(length / PIECE * polynomials.len());
        let tasks: Vec<_> =
            whole.chunks(PIECES_PER_TASK).chain(short.chunks(PIECES_PER_TASK)).collect();
        let sum_task = |task: &&[(usize, usize)]| {
            let piece = |&(i, start): &(usize, usize)| {
                (self.rows_from(powers, start), &polynomials[i][start..length.min(start + PIECE)])
            };
            sum_by_places(&task.iter().map(piece).collect::<Vec<_>>())
        };
        let mut sums = vec![G1Projective::identity(); polynomials.len()];
        for ((i, _), part) in pieces.iter().zip(run(&tasks, sum_task).into_iter().flatten()) {
            sums[*i] += part;
        }
        sums
    }

    fn rows_from(&self, powers: &[G1Affine], start: usize) -> Cow<'_, [Row]> {
        let make = || rows(powers[start..].iter().take(PIECE).map(G1Projective::from));
        let kept = self.pieces.get_or_init(|| vec![OnceLock::new(); KEPT_PIECES]);
        kept.get(start / PIECE).map_or_else(|| make().into(), |cell| cell.get_or_init(make).into())
    }
}

fn run<T: Sync, U: Send>(tasks: &[T], work: impl Fn(&T) -> U + Sync + Send) -> Vec<U> {
    if tasks.len() < 2 {
        tasks.iter().map(work).collect()
    } else {
        tasks.par_iter().map(work).collect()
    }
}

fn rows(bases: impl Iterator<Item = G1Projective>) -> Vec<Row> {
    let multiples = bases.flat_map(|base| {
        let double = base.double();
        std::iter::successors(Some(base), move |multiple| Some(multiple + double))
            .take(1 << (WIDTH - 1))
    });
    G1::all_to_affine(&multiples.collect::<Vec<_>>()).as_chunks().0.to_vec()
}

fn comb_rows(powers: &[G1Affine]) -> Vec<Row> {
    let places = |power| {
        std::iter::successors(Some(G1Projective::from(power)), |p| Some(shift(*p))).take(DIGITS)
    };
    rows(powers.iter().flat_map(places))
}

fn shift(point: G1Projective) -> G1Projective {
    (0..WIDTH).fold(point, |point, _| point.double())
}

/// Digits u, each standing for 2u - 31. Those of `(s + 2^255 - 1) / 2` so add up to s.
fn recode<'a>(scalars: impl Iterator<Item = &'a Scalar>, count: usize) -> Zeroizing<Vec<u8>> {
    static OFFSET: LazyLock<Scalar> =
        LazyLock::new(|| Scalar::from(2).pow_vartime([(WIDTH * DIGITS) as u64]) - Scalar::ONE);
    let mut digits = Zeroizing::new(Vec::with_capacity(count * DIGITS));
    for scalar in scalars {
        let bytes = Zeroizing::new(((scalar + *OFFSET) * Scalar::TWO_INV).to_bytes_le());
        digits.extend((0..DIGITS).map(|place| {
            let (byte, bit) = (WIDTH * place / 8, WIDTH * place % 8);
            (u16::from_le_bytes([bytes[byte], *bytes.get(byte + 1).unwrap_or(&0)]) >> bit) as u8
                & 31
        }));
    }
    digits
}

/// One lane for each polynomial.
fn sum_combed(comb: &[Row], polynomials: &[&[Scalar]]) -> Vec<G1Projective> {
    let (lanes, length) = (polynomials.len(), polynomials[0].len());
    let digits = recode(polynomials.iter().copied().flatten(), lanes * length);
    let steps = length * DIGITS;
    let sums = accumulate(
        lanes,
        steps,
        |step, lane| (&comb[step], digits[lane * steps + step]),
        |x, y| G1Affine::from_raw_unchecked(x, y, false),
    );
    sums.0.iter().map(|sum| sum - G1::h()).collect()
}

/// One lane for each piece and each digit's place.
fn sum_by_places(pieces: &[(Cow<[Row]>, &[Scalar])]) -> Vec<G1Projective> {
    static START: LazyLock<G1Projective> =
        LazyLock::new(|| (0..DIGITS).fold(G1Projective::identity(), |sum, _| shift(sum) + G1::h()));
    let length = pieces[0].1.len();
    let digits = recode(pieces.iter().flat_map(|piece| piece.1), pieces.len() * length);
    let term = |step: usize, lane: usize| {
        let (piece, place) = (lane / DIGITS, lane % DIGITS);
        (&pieces[piece].0[step], digits[(piece * length + step) * DIGITS + place])
    };
    let sums = accumulate(pieces.len() * DIGITS, length, term, |x, y| {
        G1Affine::from_raw_unchecked(x, y, false)
    });
    let join = |places: &[G1Affine]| {
        places.iter().rev().fold(G1Projective::identity(), |sum, place| shift(sum) + place) - *START
    };
    sums.0.chunks(DIGITS).map(join).collect()
}

/// For each lane, H plus the points that its digits choose.
fn accumulate<'a, F: Field + From<blst_fp>>(
    lanes: usize,
    steps: usize,
    term: impl Fn(usize, usize) -> (&'a Row, u8),
    lift: impl Fn(F, F) -> G1Affine,
) -> Wiped<G1Affine> {
    let start: blst_p1_affine = *G1Affine::from(G1::h()).as_ref();
    let mut sums = Wiped(vec![(F::from(start.x), F::from(start.y)); lanes]);
    let mut slopes = Wiped(vec![(F::ZERO, F::ZERO); lanes]);
    for step in 0..steps {
        // Each slope as a fraction, whose numerator also takes the product of the earlier runs.
        let mut product = F::ONE;
        for (lane, ((x, y), (run, rise))) in sums.0.iter().zip(&mut slopes.0).enumerate() {
            let (row, digit) = term(step, lane);
            (*run, *rise) = choose(row, digit);
            *run -= x;
            *rise -= y;
            *rise *= &product;
            product *= &*run;
        }
        let mut inverse = product.invert().expect("nobody knows the logarithm of H");
        for ((x, y), (run, slope)) in sums.0.iter_mut().zip(&mut slopes.0).rev() {
            *slope *= &inverse;
            inverse *= &*run;
            let mut next = slope.square();
            next -= &*x;
            next -= &*x;
            next -= &*run;
            *x -= &next;
            *x *= &*slope;
            *x -= &*y;
            (*x, *y) = (next, *x);
        }
    }
    Wiped(sums.0.iter().map(|(x, y)| lift(*x, *y)).collect())
}

/// The point `(2 * digit - 31) * base`, by reading the whole row.
fn choose<F: Field + From<blst_fp>>(row: &Row, digit: u8) -> (F, F) {
    let is_negative = 1 - (digit >> 4);
    let wanted = (digit ^ is_negative.wrapping_neg()) & 15;
    let (mut x, mut y) = (blst_fp::default(), blst_fp::default());
    for (index, entry) in (0u8..).zip(row) {
        let mask = u64::from(index.ct_eq(&wanted).unwrap_u8()).wrapping_neg();
        for limb in 0..6 {
            x.l[limb] |= entry.x.l[limb] & mask;
            y.l[limb] |= entry.y.l[limb] & mask;
        }
    }
    let (y, mut minus_y) = (F::from(y), F::ZERO);
    minus_y -= &y;
    (F::from(x), F::conditional_select(&y, &minus_y, Choice::from(is_negative)))
}

/// Partial sums give away digits, and their types have no `Zeroize`.
struct Wiped<T: Copy + Default>(Vec<T>);

impl<T: Copy + Default> Drop for Wiped<T> {
    fn drop(&mut self) {
        self.0.fill(T::default());
        black_box(&mut self.0);
    }
}
