//! Pippenger's multi-exponentiation with affine buckets, for many points of `y^2 = x^3 + b`.
//!
//! An affine addition takes an inversion, but a whole round of them can share one. That leaves six
//! field multiplications each, where blst's projective buckets take ten. Variable time.

use ff::Field;
use group::Group;
use rayon::prelude::*;

/// Points summed at once: enough to share inversions, and few enough to stay in the cache.
const BATCH: usize = 2048;

/// The sum of `weights[i] * point(i)`, on all cores. Weights are little-endian and below 2^255.
/// Points are affine coordinates, which `lift` turns into group elements.
pub fn multi_exp<F: Field, P: Group>(
    weights: &[[u8; 32]],
    point: impl Fn(usize) -> (F, F) + Sync,
    lift: impl Fn((F, F)) -> P + Sync,
) -> P {
    let width = (weights.len().max(1).ilog2() as usize).saturating_sub(2).clamp(4, 16);
    let window = |i: usize| {
        let digits = weights.iter().map(|weight| digit(weight, i * width, width));
        weighted_sum(&fill_buckets(digits, 1 << (width - 1), &point), &lift)
    };
    let sums: Vec<P> = (0..256usize.div_ceil(width)).into_par_iter().map(window).collect();
    let shift = |sum: P| (0..width).fold(sum, |sum, _| sum.double());
    sums.into_iter().rev().fold(P::identity(), |sum, part| shift(sum) + part)
}

/// Booth's signed digit: these bits in two's complement, plus the bit below them.
fn digit(weight: &[u8; 32], start: usize, width: usize) -> i32 {
    let byte = |i: usize| u32::from(*weight.get(i.wrapping_sub(1)).unwrap_or(&0));
    let word = (0..4).fold(0, |word, i| word | byte(start.div_ceil(8) + i) << (8 * i));
    let bits = (word >> ((start + 7) % 8) & ((2 << width) - 1)) as i32;
    (bits >> 1) + (bits & 1) - (bits >> width << width)
}

/// Bucket b holds the points whose digit is b + 1, less those whose digit is its negative.
///
/// The points are read in order, since fetching them at random would miss every cache. One that
/// finds its bucket full leaves with the occupant, and their sum comes back like any other point.
fn fill_buckets<F: Field>(
    digits: impl Iterator<Item = i32>,
    count: usize,
    point: &impl Fn(usize) -> (F, F),
) -> Vec<Option<(F, F)>> {
    let mut terms = digits.enumerate().filter(|(_, digit)| *digit != 0);
    let (mut buckets, mut pairs, mut sizes) = (vec![None; count], Vec::new(), Vec::new());
    let (mut points, mut homes) = (Vec::new(), Vec::new());
    loop {
        for (i, digit) in terms.by_ref().take(count.min(BATCH / 2)) {
            let (x, y) = point(i);
            points.push((x, if digit < 0 { -y } else { y }));
            homes.push(digit.unsigned_abs() as usize - 1);
        }
        if points.is_empty() {
            return buckets;
        }
        // Reading them first, with nothing in between, lets the cache misses overlap.
        homes.iter().for_each(|home| _ = std::hint::black_box(buckets[*home]));
        let mut arriving = points.drain(..);
        homes.retain(|home| {
            let point = arriving.next().expect("each home has a point");
            let occupant = buckets[*home].take();
            match occupant {
                Some(occupant) => pairs.extend([occupant, point]),
                None => buckets[*home] = Some(point),
            }
            occupant.is_some()
        });
        drop(arriving);
        sizes.resize(homes.len(), 2);
        add_pairs(&mut pairs, &mut sizes);
        let mut left = sizes.drain(..);
        homes.retain(|_| left.next() == Some(1));
        std::mem::swap(&mut points, &mut pairs);
    }
}

/// The sum of `(b + 1) * buckets[b]`. Laid out as a grid, that is a short sum over its rows' totals
/// and one over its columns', and the totals are affine additions again.
fn weighted_sum<F: Field, P: Group>(buckets: &[Option<(F, F)>], lift: &impl Fn((F, F)) -> P) -> P {
    let bits = buckets.len().ilog2() / 2;
    let rows = sum_each((buckets.len() >> bits) - 1, |row, points| {
        points.extend(buckets[(row + 1) << bits..][..1 << bits].iter().flatten());
    });
    let columns = sum_each(1 << bits, |column, points| {
        points.extend(buckets[column..].iter().step_by(1 << bits).flatten());
    });
    let staircase = |totals: Vec<Option<(F, F)>>| {
        let mut running = P::identity();
        let step = |total: Option<_>| {
            running += total.map_or_else(P::identity, lift);
            running
        };
        totals.into_iter().rev().map(step).sum::<P>()
    };
    (0..bits).fold(staircase(rows), |sum, _| sum.double()) + staircase(columns)
}

/// The sum of each of `count` lists of points, or None for the identity. `append` supplies a list.
fn sum_each<F: Field>(
    count: usize,
    mut append: impl FnMut(usize, &mut Vec<(F, F)>),
) -> Vec<Option<(F, F)>> {
    let (mut sums, mut points, mut sizes) = (Vec::with_capacity(count), Vec::new(), Vec::new());
    for list in 0..count {
        let before = points.len();
        append(list, &mut points);
        sizes.push(points.len() - before);
        if points.len() >= BATCH || list + 1 == count {
            while sizes.iter().any(|size| *size > 1) {
                add_pairs(&mut points, &mut sizes);
            }
            let mut totals = points.drain(..);
            sums.extend(sizes.drain(..).map(|size| (size == 1).then(|| totals.next()).flatten()));
        }
    }
    sums
}

/// The run and the slope of each pair of neighbours within the lists, or None if they cancel.
///
/// Equal x, which is rare, makes a denominator zero. Unless `careful`, that fails the whole call.
fn slopes<F: Field>(
    points: &[(F, F)],
    sizes: &[usize],
    careful: bool,
) -> Option<Vec<Option<(F, F)>>> {
    // Each slope as a fraction, whose numerator also takes the product of all earlier denominators.
    let (mut slopes, mut product, mut start) = (Vec::with_capacity(points.len() / 2), F::ONE, 0);
    for size in sizes {
        for pair in points[start..start + size].chunks_exact(2) {
            let (x1, y1) = &pair[0];
            slopes.push(Some(pair[1]));
            let Some(Some((run, rise))) = slopes.last_mut() else { unreachable!() };
            *run -= x1;
            *rise -= y1;
            if careful && run.is_zero_vartime() {
                if !rise.is_zero_vartime() {
                    *slopes.last_mut()? = None;
                    continue;
                }
                (*rise, *run) = (x1.square().double() + x1.square(), y1.double());
            }
            *rise *= &product;
            product *= &*run;
        }
        start += size;
    }
    let mut inverse = Option::<F>::from(product.invert())?;
    for (run, rise) in slopes.iter_mut().rev().flatten() {
        *rise *= &inverse;
        inverse *= &*run;
    }
    Some(slopes)
}

/// Add neighbours within each list, which halves it. The lists lie one after another in `points`.
fn add_pairs<F: Field>(points: &mut Vec<(F, F)>, sizes: &mut [usize]) {
    let slopes = slopes(points, sizes, false).or_else(|| slopes(points, sizes, true));
    let slopes = slopes.expect("a group of odd order has no point with y = 0");
    let (mut slopes, mut read, mut written) = (slopes.iter(), 0, 0);
    for size in sizes {
        let (end, first) = (read + *size, written);
        while read + 1 < end {
            if let Some(Some((_, slope))) = slopes.next() {
                let (mut x, mut y) = (slope.square(), points[read].0);
                x -= &points[read].0;
                x -= &points[read + 1].0;
                y -= &x;
                y *= slope;
                y -= &points[read].1;
                points[written] = (x, y);
                written += 1;
            }
            read += 2;
        }
        if read < end {
            points[written] = points[read];
            (read, written) = (end, written + 1);
        }
        *size = written - first;
    }
    points.truncate(written);
}
