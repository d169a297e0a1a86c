//! Each decoder accepts exactly the valid inputs, and keeps the promises that its driver checks.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::decoders::{self, Decoder};
use crate::support::seeded;

fn mutate(bytes: &mut Vec<u8>, (kind, place, value): (u8, Index, u8)) {
    let at = place.index(bytes.len() + 1);
    let rest = bytes[at..].iter_mut();
    match kind {
        0 => bytes.truncate(at),
        1 => bytes.insert(at, value),
        2 => rest.take(48).for_each(|byte| *byte = 0),
        3 => rest.take(48).for_each(|byte| *byte = 255),
        _ => rest.take(1).for_each(|byte| *byte ^= 1 << (value % 8)),
    }
}

fn gives_the_right_verdicts(decoder: &Decoder, mutations: u32) {
    for (case, seed) in decoder.0.iter().zip(decoder.seeds()) {
        assert!(decoder.feed(&seed), "a valid input was refused");
        let (choice, valid) = seed.split_at(1);
        let feed = |bytes: &[u8]| decoder.feed(&[choice, bytes].concat());
        let arbitrary = prop_oneof![vec(any::<u8>(), valid.len()), vec(any::<u8>(), 64..200)];
        proptest!(seeded(mutations.min(40)), |(bytes in arbitrary)| prop_assert!(!feed(&bytes)));
        proptest!(seeded(mutations), |(edits in vec((0..10u8, any::<Index>(), any::<u8>()), 1..3))| {
            let mut bytes = valid.to_vec();
            edits.into_iter().for_each(|edit| mutate(&mut bytes, edit));
            prop_assert_eq!(feed(&bytes), (case.should_accept)(&bytes), "case {}", choice[0]);
        });
    }
}

macro_rules! for_decoders {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            gives_the_right_verdicts(decoders::$name(), 150);
        }
    )*};
}

for_decoders!(dealing, handover, complaint, help, coin_share, randex, key, transcript);
for_decoders!(common_part, dispersal, schemes, fragments, tally, noise, vault, lanes);

/// Fewer, since most of these cost a proof's verification.
#[test]
fn class_group() {
    gives_the_right_verdicts(decoders::class_group(), 12);
}
