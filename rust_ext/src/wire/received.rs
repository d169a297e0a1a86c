//! Messages with their senders, and the ways to find the senders of bad ones.

use ff::PrimeField;
use zeroize::{Zeroize, Zeroizing};

use crate::Result;
use crate::algebra::lagrange::Lagrange;

/// The member who sent a message, and the message. Unless a function says otherwise, the senders
/// in one call are distinct.
pub type Received<'a> = (usize, &'a [u8]);

pub fn senders(messages: &[Received]) -> Vec<usize> {
    messages.iter().map(|(sender, _)| *sender).collect()
}

/// The senders of the messages that `verify` refuses.
pub fn find_bad(messages: &[Received], verify: impl Fn(Received) -> Result<()>) -> Vec<usize> {
    let bad = messages.iter().filter(|message| verify(**message).is_err());
    bad.map(|(sender, _)| *sender).collect()
}

/// What `read` makes of the messages that it accepts, and the senders of the others.
pub fn read_each<'a, T>(
    messages: &[Received<'a>],
    read: impl Fn(Received<'a>) -> Result<T>,
) -> (Vec<T>, Vec<usize>) {
    let mut accepted = Vec::with_capacity(messages.len());
    let mut refused = Vec::new();
    for &(sender, bytes) in messages {
        match read((sender, bytes)) {
            Ok(value) => accepted.push(value),
            Err(_) => refused.push(sender),
        }
    }
    (accepted, refused)
}

/// Error correction, for messages that should each hold the sender's value on one polynomial of
/// `dimension` coefficients.
///
/// It returns the senders whose message is unreadable or off the nearest such polynomial, or None
/// if no polynomial is near enough to find. The `seed` is secret: with it, finding that no message
/// is off takes far less time.
pub fn locate_errors<F: PrimeField + Zeroize>(
    messages: &[Received],
    dimension: usize,
    seed: F,
    read_value: impl Fn(Received) -> Result<F>,
) -> Option<Vec<usize>> {
    let mut readable = Vec::with_capacity(messages.len());
    let mut values = Zeroizing::new(Vec::with_capacity(messages.len()));
    let mut suspects = Vec::new();
    for &(sender, bytes) in messages {
        match read_value((sender, bytes)) {
            Ok(value) => {
                readable.push(sender);
                values.push(value);
            }
            Err(_) => suspects.push(sender),
        }
    }
    let lagrange = Lagrange::of_members(readable.iter().copied());
    if values.len() >= dimension && lagrange.fits(&values, dimension, seed) {
        return Some(suspects);
    }
    let errors = lagrange.locate_errors(&values, dimension)?;
    suspects.extend(errors.into_iter().map(|position| readable[position]));
    Some(suspects)
}
