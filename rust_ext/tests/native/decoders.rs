//! One driver for each decoder of untrusted bytes, shared by the property tests and the fuzzers.
//!
//! A driver says whether the bytes were accepted, and panics if a promise about them is broken.

use std::sync::LazyLock;

use adkg_native::curve::{Bls12381, Curve, Ristretto255};
use adkg_native::fragments::Code;
use adkg_native::keygen::keys::{PublicShares, complete, verify_degree};
use adkg_native::keygen::randex::RandexCheck;
use adkg_native::keygen::transcript::Transcript;
use adkg_native::tally::Tally;
use adkg_native::{identity, vault as sealing};

use crate::ceremony::{Ceremony, handshakes, identity_key, link, received, secret};

/// One way into a decoder, with an input that it accepts.
pub struct Case {
    pub valid: Vec<u8>,
    pub accepts: Box<Driver>,
    /// Whether other inputs may be accepted too. Without a secret, none can be found otherwise.
    pub malleable: bool,
}

type Driver = dyn Fn(&[u8]) -> bool + Send + Sync;

impl Case {
    fn strict(valid: Vec<u8>, accepts: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Self {
        Self { valid, accepts: Box::new(accepts), malleable: false }
    }

    fn lenient(valid: Vec<u8>, accepts: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Self {
        Self { malleable: true, ..Self::strict(valid, accepts) }
    }
}

pub struct Decoder(pub Vec<Case>);

impl Decoder {
    /// An input that `feed` accepts, for each case.
    pub fn seeds(&self) -> Vec<Vec<u8>> {
        (0..).zip(&self.0).map(|(i, case)| [&[i], &case.valid[..]].concat()).collect()
    }

    /// The first byte picks the case.
    pub fn feed(&self, input: &[u8]) -> bool {
        let Some((choice, bytes)) = input.split_first() else { return false };
        let case = &self.0[usize::from(*choice) % self.0.len()];
        let accepted = (case.accepts)(bytes);
        assert!(!accepted || case.malleable || bytes == case.valid, "a forgery was accepted");
        accepted
    }
}

macro_rules! decoders {
    ($($name:ident: $cases:expr,)*) => {$(
        pub fn $name() -> &'static Decoder {
            static DECODER: LazyLock<Decoder> = LazyLock::new(|| Decoder($cases));
            &DECODER
        }
    )*};
}

macro_rules! per_curve {
    ($cases:ident) => {
        [$cases::<Ristretto255>(Ceremony::new(4, 1, 3)), $cases::<Bls12381>(Ceremony::new(4, 1, 3))]
            .into_iter()
            .flatten()
            .collect()
    };
}

decoders! {
    dealing: per_curve!(dealing_cases),
    complaint: per_curve!(complaint_cases),
    help: per_curve!(help_cases),
    coin_share: per_curve!(coin_cases),
    randex: per_curve!(randex_cases),
    key: per_curve!(key_cases),
    transcript: per_curve!(transcript_cases),
    fragments: fragment_cases(),
    tally: tally_cases(),
    noise: noise_cases(),
    vault: vault_cases(),
}

fn dealing_cases<C: Curve>(ceremony: Ceremony<C>) -> Vec<Case> {
    vec![Case::lenient(ceremony.dealing(1).payload().to_vec(), move |bytes| {
        let Ok((dealing, share)) = ceremony.receive(4, 1, bytes) else { return false };
        let complaint = ceremony.party(4).complain(&dealing);
        let upheld = ceremony.party(2).verify_complaint(&dealing, (4, &complaint)).is_ok();
        assert_eq!(upheld, share.is_none(), "the victim and the judge disagree");
        true
    })]
}

fn complaint_cases<C: Curve>(ceremony: Ceremony<C>) -> Vec<Case> {
    let dealing = ceremony.cheating_dealing();
    vec![Case::strict(ceremony.party(4).complain(&dealing), move |bytes| {
        ceremony.party(2).verify_complaint(&dealing, (4, bytes)).is_ok()
    })]
}

fn help_cases<C: Curve>(ceremony: Ceremony<C>) -> Vec<Case> {
    let inbox = ceremony.helps(1, 4);
    vec![Case::strict(inbox[0].1.clone(), move |bytes| {
        let mut helps = received(&inbox);
        helps[0].1 = bytes;
        let (share, liars) = ceremony.party(4).recover(ceremony.dealing(1), &helps);
        assert!(share.is_some_and(|share| share[..] == *ceremony.share(1, 4)));
        assert!(liars.iter().all(|liar| *liar == 1));
        liars.is_empty()
    })]
}

fn coin_cases<C: Curve>(ceremony: Ceremony<C>) -> Vec<Case> {
    let (key, inbox) = (ceremony.coin_key(1, 4), ceremony.coin_shares(1, 1));
    vec![Case::strict(inbox[0].1.clone(), move |bytes| {
        let tossed = ceremony.party(4).toss(&key, 1, &[(1, bytes), (2, &inbox[1].1)]);
        let accepted = ceremony.party(4).find_bad_coin_shares(&key, 1, &[(1, bytes)]).is_empty();
        assert!(tossed.is_ok() || !accepted);
        accepted
    })]
}

fn randex_cases<C: Curve>(ceremony: Ceremony<C>) -> Vec<Case> {
    let (transcript, inbox) = (ceremony.transcript(), ceremony.randex_to(4));
    vec![Case::strict(inbox[0].1.clone(), move |bytes| {
        let (party, mut messages) = (ceremony.party(4), received(&inbox));
        messages[0].1 = bytes;
        let mut check = RandexCheck::new(&transcript, 4);
        let bad = party.find_bad_randex(&transcript, &mut check, &messages[..2]).unwrap();
        assert_eq!(party.locate_randex_errors::<C>(&messages).as_ref(), Some(&bad));
        let evaluation = party.interpolate_randex::<C>(&messages[..2]);
        assert_eq!(evaluation.is_ok_and(|pair| check.accepts(&pair)), bad.is_empty());
        bad.is_empty()
    })]
}

fn key_cases<C: Curve>(ceremony: Ceremony<C>) -> Vec<Case> {
    let (transcript, inbox) = (ceremony.transcript(), ceremony.key_messages());
    let mut known = PublicShares::<C>::new();
    ceremony.party(4).verify_keys(&transcript, &received(&inbox), &mut known);
    let points = complete::<C>(&known, 4, 3).unwrap().iter().flat_map(C::encode_point).collect();
    let claim = Case::strict(inbox[0].1.clone(), move |bytes| {
        let mut valid = PublicShares::<C>::new();
        let culprits = ceremony.party(4).verify_keys(&transcript, &[(1, bytes)], &mut valid);
        assert_eq!(culprits.len() + valid.len(), 1);
        culprits.is_empty()
    });
    let public_shares = Case::lenient(points, |bytes| {
        verify_degree::<C>(&bytes.chunks(C::POINT_SIZE).collect::<Vec<_>>(), 3).is_ok()
    });
    vec![claim, public_shares]
}

/// The number of dealers, the dealers, and then their vectors.
fn transcript_cases<C: Curve>(ceremony: Ceremony<C>) -> Vec<Case> {
    let inbox = ceremony.randex_to(4);
    vec![Case::lenient([vec![3, 1, 3, 4], ceremony.vectors()].concat(), move |bytes| {
        let Some((dealers, vectors)) = take_field(bytes) else { return false };
        let dealers = dealers.iter().copied().map(usize::from).collect();
        Transcript::<C>::new(ceremony.parameters, dealers, vectors.to_vec()).is_ok_and(|parsed| {
            let mut check = RandexCheck::new(&parsed, 4);
            ceremony.party(4).find_bad_randex(&parsed, &mut check, &received(&inbox[..1])).is_ok()
        })
    })]
}

/// The fragments of seven members, each after its length.
fn fragment_cases() -> Vec<Case> {
    let (code, payload) = (Code { dimension: 3, length: 50 }, (0..50).collect::<Vec<u8>>());
    let honest = code.encode(&payload, &[1, 2, 3, 4, 5, 6, 7]);
    vec![Case::lenient(honest.iter().flat_map(|bytes| field(bytes)).collect(), move |bytes| {
        let fragments: Vec<_> = (1..=7).zip(fields(bytes)).collect();
        let right = fragments.iter().filter(|(j, bytes)| honest[j - 1] == *bytes).count();
        let decoded = code.decode(&fragments, &secret(0));
        if 2 * right >= fragments.len() + code.dimension {
            assert_eq!(decoded.as_ref(), Some(&payload));
        }
        decoded.is_some_and(|decoded| decoded == payload)
    })]
}

/// Votes, each after its length: a sender, a bitmap of two bytes and values. None means `repeat`.
fn tally_cases() -> Vec<Case> {
    let votes: [&[u8]; 3] = [b"\x01\x03\x01aabbcc", b"\x02\xff\x03aa", b"\x01\x07\x00"];
    vec![Case::lenient(votes.iter().flat_map(|vote| field(vote)).collect(), |bytes| {
        let [mut echoes, mut readies] = [(); 2].map(|()| Tally::new(4, 10, 2, vec![2, 3], 4));
        let mut accepted = true;
        for (sender, vote) in fields(bytes).filter_map(<[u8]>::split_first) {
            let (sender, (bitmap, values)) = ((*sender).into(), vote.split_at(vote.len().min(2)));
            accepted &= match values {
                [] => readies.repeat(&echoes, sender, bitmap).is_ok(),
                _ => echoes.add(sender, bitmap, values).is_ok(),
            };
        }
        let voters = |tally: &Tally, i| tally.counts(i).iter().map(|(_, n)| n).sum::<usize>();
        assert!((0..12).all(|i| voters(&readies, i) <= voters(&echoes, i)));
        assert!((0..12).all(|i| voters(&echoes, i) <= 4));
        assert!(echoes.crossed().into_iter().all(|i| voters(&echoes, i) >= 2));
        accepted && voters(&echoes, 1) > 0
    })]
}

/// Noise keys are fresh each time, so the input is a mask that is laid over the real bytes.
fn noise_cases() -> Vec<Case> {
    fn masked(real: &[u8], mask: &[u8]) -> Vec<u8> {
        mask.iter().zip(real.iter().chain([0].iter().cycle())).map(|(a, b)| a ^ b).collect()
    }
    let handshake = |i: usize| {
        let size = handshakes(i)[i % 2].write(b"hello").unwrap().len();
        Case::strict(vec![0; size], move |mask| {
            let mut ends = handshakes(i);
            let message = masked(&ends[i % 2].write(b"hello").unwrap(), mask);
            ends[1 - i % 2].read(&message).is_ok()
        })
    };
    const FRAMES: [&[u8]; 3] = [b"first", b"", b"third"];
    let size = FRAMES.iter().map(|frame| link(8)[0].seal(frame).unwrap().len()).sum();
    let stream = Case::lenient(vec![0; size], |mask| {
        let [mut dialler, mut listener] = link(8);
        let wire = masked(&FRAMES.map(|frame| dialler.seal(frame).unwrap()).concat(), mask);
        let reads = wire.chunks(13).map_while(|read| listener.open(read).ok());
        let frames: Vec<_> = reads.flatten().collect();
        assert!(frames.len() <= 3 && frames == FRAMES[..frames.len()], "a frame was forged");
        frames.len() == 3
    });
    (0..3).map(handshake).chain([stream]).collect()
}

/// A sealed secret, and an identity key followed by a signature.
fn vault_cases() -> Vec<Case> {
    // Each run seals under a new nonce, and a corpus may hold what earlier runs sealed.
    let sealed = Case::lenient(sealing::seal(&secret(1), b"id", &secret(2)).unwrap(), |bytes| {
        let opened = sealing::unseal(&secret(1), b"id", bytes);
        opened.inspect(|opened| assert_eq!(opened.expose(), secret(2).expose())).is_ok()
    });
    let signed = [&identity_key(1)[..], &identity::sign(&secret(1), b"message")].concat();
    let signature = Case::strict(signed, |bytes| {
        let (key, signature) = bytes.split_at(bytes.len().min(32));
        identity::verify(key, b"message", signature).is_ok()
    });
    vec![sealed, signature]
}

fn field(bytes: &[u8]) -> Vec<u8> {
    [&[bytes.len() as u8], bytes].concat()
}

fn take_field(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    bytes.split_first().and_then(|(length, rest)| rest.split_at_checked((*length).into()))
}

fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(take_field(bytes), |(_, rest)| take_field(rest)).map(|(field, _)| field)
}
