//! The public side of a refresh (rules H.2 and H.3).
//!
//! Each list is the public key Y_0 and then the public shares Y_1..Y_n, for each key in turn. An
//! *update* is that list for the polynomials that the refresh adds to the keys'.

use crate::curve::Curve;
use crate::{Result, ensure};

/// The list after a refresh with this update, which must leave every key as it is.
pub fn refreshed<K: Curve>(n: usize, old: &[&[u8]], update: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
    for constant in update.iter().step_by(n + 1) {
        ensure(K::is_identity(&K::decode_point(constant)?), "the update changes the key")?;
    }
    pointwise::<K>(old, update, |old, update| old + update)
}

/// The update that a refresh from `old` to `new` has made.
pub fn update_between<K: Curve>(old: &[&[u8]], new: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
    pointwise::<K>(old, new, |old, new| new - old)
}

fn pointwise<K: Curve>(
    left: &[&[u8]],
    right: &[&[u8]],
    combine: impl Fn(K::Point, K::Point) -> K::Point,
) -> Result<Vec<Vec<u8>>> {
    ensure(left.len() == right.len(), "the committees differ in size")?;
    let mut results = Vec::with_capacity(left.len());
    for (left, right) in left.iter().zip(right) {
        let result = combine(K::decode_point(left)?, K::decode_point(right)?);
        results.push(K::encode_point(&result));
    }
    Ok(results)
}
