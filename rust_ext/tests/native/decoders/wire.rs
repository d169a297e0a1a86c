//! Fragments, votes and the bytes of a link.

use adkg_native::wire::dispersal::{Dispersal, Leaf};
use adkg_native::wire::fragments::Code;
use adkg_native::wire::tally::{Rules, Tally};

use super::case::{Case, field, fields};
use crate::fixtures::ceremony::{handshakes, link, secret};

/// The fragments of seven members, each after its length.
pub fn fragment_cases() -> Vec<Case> {
    const DIMENSION: usize = 3;
    let payload: Vec<u8> = (0..50).collect();
    let code = Code::new(DIMENSION, payload.len()).unwrap();
    let honest = code.encode(&payload, &[1, 2, 3, 4, 5, 6, 7]);
    let valid = honest.iter().flat_map(|bytes| field(bytes)).collect();

    // A fragment of the wrong size counts as missing, and each wrong one needs one more right one.
    let is_correctable = move |bytes: &[u8]| {
        let whole = fields(bytes).zip(&honest).filter(|(given, right)| given.len() == right.len());
        let (right, wrong): (Vec<_>, Vec<_>) = whole.partition(|(given, right)| given == right);
        right.len() >= DIMENSION + wrong.len()
    };
    let must_decode = is_correctable.clone();
    let case = Case::malleable(valid, move |bytes| {
        let fragments: Vec<_> = (1..=7).zip(fields(bytes)).collect();
        let is_decoded = code.decode(&fragments, &secret(0)).as_ref() == Some(&payload);
        assert!(is_decoded || !must_decode(bytes), "correctable errors were not corrected");
        is_decoded
    });
    vec![case.valid_when(is_correctable)]
}

/// Member 5's piece, and the proofs of its two leaves.
pub fn dispersal_cases() -> Vec<Case> {
    let dispersal = Dispersal::new(7, 3, 32).unwrap();
    let (root, pieces) = dispersal.disperse(&Vec::from_iter(0..128)).unwrap();
    let piece = &pieces[4];
    let proof = |leaf: Leaf| {
        let valid = dispersal.prove(leaf, (5, piece)).unwrap();
        Case::strict(valid, move |bytes| dispersal.verify(leaf, &root, (5, bytes)).is_ok())
    };
    let fits = move |bytes: &[u8]| dispersal.check_piece(&root, (5, bytes)).is_ok();
    vec![Case::strict(piece.clone(), fits), proof(Leaf::Ciphertext), proof(Leaf::Fragment)]
}

/// Each vote is a sender, a bitmap of two bytes, and its values.
fn votes(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8], &[u8])> {
    fields(bytes).filter_map(<[u8]>::split_first).map(|(sender, vote)| {
        let (bitmap, values) = vote.split_at(vote.len().min(2));
        (usize::from(*sender), bitmap, values)
    })
}

/// Votes, each after its length. A vote without values is a `repeat`. The votes count as accepted
/// if none is refused and instance 1 gets one.
pub fn tally_cases() -> Vec<Case> {
    let valid: [&[u8]; 3] = [b"\x01\x03\x01aabbcc", b"\x02\xff\x03aa", b"\x01\x07\x00"];
    let case = Case::malleable(valid.into_iter().flat_map(field).collect(), |bytes| {
        let rules = || Rules {
            senders: 4,
            instances: 10,
            width: 2,
            thresholds: vec![2, 3],
            turnout: Some(4),
        };
        let mut echoes = Tally::new(rules());
        let mut readies = Tally::new(rules());
        let mut accepted = true;
        for (sender, bitmap, values) in votes(bytes) {
            accepted &= match values {
                [] => readies.repeat(&echoes, sender, bitmap).is_ok(),
                _ => echoes.add(sender, bitmap, values).is_ok(),
            };
        }
        let voters = |tally: &Tally, i| tally.counts(i).map(|(_, votes)| votes).sum::<usize>();
        assert!((0..12).all(|i| voters(&readies, i) <= voters(&echoes, i)));
        assert!((0..12).all(|i| voters(&echoes, i) <= 4));
        assert!(echoes.crossed().into_iter().all(|i| voters(&echoes, i) >= 2));
        accepted && voters(&echoes, 1) > 0
    });
    let is_well_formed = |(sender, bitmap, values): (usize, &[u8], &[u8])| {
        let Ok(bits) = bitmap.try_into().map(u16::from_le_bytes) else { return false };
        let sizes = [0, 2, 2 * bits.count_ones() as usize];
        (1..=4).contains(&sender) && bits < 1 << 10 && sizes.contains(&values.len())
    };
    vec![case.valid_when(move |bytes| {
        votes(bytes).all(is_well_formed)
            && votes(bytes).any(|(_, bitmap, values)| !values.is_empty() && bitmap[0] & 1 == 1)
    })]
}

/// Noise keys are fresh each time, so the input is a mask that is laid over the real bytes.
pub fn noise_cases() -> Vec<Case> {
    fn masked(real: &[u8], mask: &[u8]) -> Vec<u8> {
        mask.iter().zip(real.iter().chain([0].iter().cycle())).map(|(a, b)| a ^ b).collect()
    }
    let handshake = |i: usize| {
        let size = handshakes(i)[i % 2].write(b"hello").unwrap().len();
        Case::strict(vec![0; size], move |mask| {
            let mut ends = handshakes(i);
            let message = masked(&ends[i % 2].write(b"hello").unwrap(), mask);
            ends[1 - i % 2].read(&message).inspect(|read| assert_eq!(read, b"hello")).is_ok()
        })
    };
    const FRAMES: [&[u8]; 3] = [b"first", b"", b"third"];
    let size = FRAMES.iter().map(|frame| link(8)[0].seal(frame).unwrap().len()).sum();
    let stream = Case::malleable(vec![0; size], |mask| {
        let [mut dialler, mut listener] = link(8);
        let wire = masked(&FRAMES.map(|frame| dialler.seal(frame).unwrap()).concat(), mask);
        let reads = wire.chunks(13).map_while(|read| listener.open(read).ok());
        let frames: Vec<_> = reads.flatten().collect();
        assert!(frames.len() <= 3 && frames == FRAMES[..frames.len()], "a frame was forged");
        frames.len() == 3
    });
    // A byte after the frames is only the start of another.
    let stream = stream.valid_when(move |mask| mask.starts_with(&vec![0; size]));
    (0..3).map(handshake).chain([stream]).collect()
}
