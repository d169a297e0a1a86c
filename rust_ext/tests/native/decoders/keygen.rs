//! The messages of the key generation.

use adkg_native::algebra::domain::Domain;
use adkg_native::curve::{Bls12381, Bls12381G2, Curve, Ed25519, Ristretto255, Secp256k1, Twin};
use adkg_native::keygen::completion::{ValidShares, complete_each, verify_degree};
use adkg_native::keygen::dealing::Dealing;
use adkg_native::keygen::derivation::Derivation;
use adkg_native::keygen::parameters::{Holders, Parameters, Purpose};
use adkg_native::keygen::randex::RandexCheck;
use adkg_native::keygen::refresh::{refreshed, update_between};
use adkg_native::primitives::commitment::Commitment;
use adkg_native::primitives::identity::SIGNATURE_SIZE;

use super::case::{Case, field, take_field};
use crate::fixtures::ceremony::{Ceremony, held, key_parameters, received};

macro_rules! per_curve {
    ($($name:ident: $case:ident,)*) => {$(
        pub fn $name() -> Vec<Case> {
            vec![
                $case::<Ristretto255>(Ceremony::new(4, 1, 3)),
                $case::<Bls12381>(Ceremony::new(4, 1, 3)),
                $case::<Ed25519>(Ceremony::new(4, 1, 3)),
                $case::<Secp256k1>(Ceremony::new(4, 1, 3)),
            ]
        }
    )*};
}

per_curve! {
    dealings: dealing_case,
    common_parts: common_part_case,
    complaints: complaint_case,
    helps: help_case,
    coin_shares: coin_case,
    randex_messages: randex_case,
    transcripts: transcript_case,
}

/// The dealing, if it gives all these members a good share. A complaint by one of them must be
/// upheld exactly if it does not.
fn good_dealing<C: Curve>(
    ceremony: &Ceremony<C>,
    dealer: usize,
    members: &[usize],
    bytes: &[u8],
) -> Option<Dealing<C>> {
    let mut last = None;
    for &member in members {
        let (dealing, share) = ceremony.receive(member, dealer, bytes).ok()?;
        let complaint = ceremony.party(member).complain(&dealing);
        let upheld =
            ceremony.party(2).verify_complaint(&dealing, (member, &complaint), &[]).is_ok();
        assert_eq!(upheld, share.is_none(), "the victim and the judge disagree");
        assert_eq!(share?[..], *ceremony.share(dealer, member), "a wrong share was taken");
        last = Some(dealing);
    }
    last
}

/// Members 3 and 4 have the ciphertexts.
fn dealing_case<C: Curve>(ceremony: Ceremony<C>) -> Case {
    Case::malleable(ceremony.dealing(1).payload().to_vec(), move |bytes| {
        good_dealing(&ceremony, 1, &[4, 3], bytes).is_some()
    })
}

/// What follows the root, which the caller checks. Member 4's ciphertext comes apart.
fn common_part_case<C: Curve>(ceremony: Ceremony<C>) -> Case {
    let (block, rest) =
        ceremony.party(1).take_apart::<C>(1, ceremony.dealing(1).payload()).unwrap();
    let ciphertext = block[block.len() / 2..].to_vec();
    Case::malleable(rest, move |bytes| {
        let common = Box::new([&[0; 32], bytes].concat());
        let member = ceremony.party(4);
        let verdict = member.receive_dispersed::<C>(vec![(1, common)], &[&ciphertext]).remove(0);
        let Ok((dealing, share)) = verdict else { return false };
        let complaint = member.complain(&dealing);
        let upheld = ceremony.party(2).verify_complaint(&dealing, (4, &complaint), &ciphertext);
        assert_eq!(upheld.is_ok(), share.is_none(), "the victim and the judge disagree");
        // A hint must not let through a point that would not decode without it.
        assert!(Commitment::<C>::read(dealing.key_commitments()).is_ok());
        share.inspect(|own| assert_eq!(own[..], *ceremony.share(1, 4))).is_some()
    })
}

pub fn handovers() -> Vec<Case> {
    let cases = [
        handover_cases::<Ristretto255, Ristretto255>(),
        handover_cases::<Bls12381, Bls12381G2>(),
        handover_cases::<Ed25519, Ed25519>(),
        handover_cases::<Secp256k1, Secp256k1>(),
    ];
    cases.into_iter().flatten().collect()
}

/// A reshare's transcript, an old holder's dealing, and the points of a refresh's update.
fn handover_cases<C: Curve, K: Twin<C>>() -> [Case; 3] {
    const OLD: Holders = Holders { n: 4, k: 2, domain: Domain::Integers };
    let reshare = || Ceremony::<C>::with(Purpose::Reshare(OLD), Domain::Integers, 4, 1, 3);
    let points = [0, 1, 2, 3, 4].map(|i| K::encode_point(&K::mul_g(&held::<C>(OLD, i))));

    let ceremony = reshare();
    let public_share = points[1].clone();
    let valid = ceremony.dealing(5).payload().to_vec();
    // Member 1 adds the offset to its pad, and the other two have the ciphertexts.
    let dealing = Case::malleable(valid.clone(), move |bytes| {
        let dealing = good_dealing(&ceremony, 5, &[1, 4, 3], bytes);
        dealing.is_some_and(|dealing| {
            ceremony.party(1).verify_holder::<C, K>(&dealing, &public_share).is_ok()
        })
    });
    // The endorsement at the end is for the caller to check.
    let dealing = dealing.valid_when(move |bytes| {
        bytes.len() == valid.len() && bytes.starts_with(&valid[..valid.len() - SIGNATURE_SIZE])
    });

    let same = points.each_ref().map(Vec::as_slice);
    let zeros = update_between::<K>(&same, &same).unwrap().concat();
    let update = Case::malleable(zeros.clone(), move |bytes| {
        let update: Vec<_> = bytes.chunks(K::POINT_SIZE).collect();
        let new = refreshed::<K>(4, &points.each_ref().map(Vec::as_slice), &update);
        new.inspect(|new| assert_eq!(new[0], points[0], "the key has changed")).is_ok()
    });
    let update = update.valid_when(move |bytes| {
        let keeps_the_key = bytes.starts_with(&zeros[..K::POINT_SIZE]);
        keeps_the_key && bytes.len() == zeros.len() && K::decode_points(bytes).is_ok()
    });
    [transcript_case(reshare()), dealing, update]
}

fn complaint_case<C: Curve>(ceremony: Ceremony<C>) -> Case {
    let dealing = ceremony.cheating_dealing();
    Case::strict(ceremony.party(4).complain(&dealing), move |bytes| {
        ceremony.party(2).verify_complaint(&dealing, (4, bytes), &[]).is_ok()
    })
}

fn help_case<C: Curve>(ceremony: Ceremony<C>) -> Case {
    let inbox = ceremony.helps(1, 4);
    Case::strict(inbox[0].1.clone(), move |bytes| {
        let victim = ceremony.party(4);
        let helps = [(1, bytes), (2, &inbox[1].1[..])];
        let share = victim.interpolate_help(ceremony.dealing(1), &helps);
        let liars = victim.find_bad_help(ceremony.dealing(1), &helps);
        assert_eq!(liars, if share.is_ok() { vec![] } else { vec![1] });
        share.inspect(|share| assert_eq!(share[..], *ceremony.share(1, 4))).is_ok()
    })
}

fn coin_case<C: Curve>(ceremony: Ceremony<C>) -> Case {
    let key = ceremony.coin_key(1, 4);
    let inbox = ceremony.coin_shares(1, 1);
    let coin = ceremony.party(4).toss(&key, 1, &received(&inbox[2..]));
    Case::strict(inbox[0].1.clone(), move |bytes| {
        let shares = [(1, bytes), (2, &inbox[1].1[..])];
        let tossed = ceremony.party(4).toss(&key, 1, &shares);
        let liars = ceremony.party(4).find_bad_coin_shares(&key, 1, &shares);
        assert!(liars == [1] || (liars.is_empty() && tossed == coin));
        liars.is_empty()
    })
}

fn randex_case<C: Curve>(ceremony: Ceremony<C>) -> Case {
    let transcript = ceremony.transcript();
    let check = RandexCheck::new(&transcript, ceremony.party(4));
    let inbox = ceremony.randex_to(4);
    Case::strict(inbox[0].1.clone(), move |bytes| {
        let party = ceremony.party(4);
        let mut messages = received(&inbox);
        messages[0].1 = bytes;
        let evaluation = party.interpolate_randex::<C>(&messages[..2]);
        let accepted = evaluation.is_ok_and(|pair| check.accepts(&pair));
        let liars = if accepted { vec![] } else { vec![1] };
        assert_eq!(party.find_bad_randex(&transcript, &check, &messages[..2]), Ok(liars.clone()));
        assert_eq!(party.locate_randex_errors::<C>(&messages), Some(liars));
        accepted
    })
}

pub fn key_messages() -> Vec<Case> {
    let cases = [
        key_cases::<Ristretto255, Ristretto255>(Domain::Integers),
        key_cases::<Bls12381, Bls12381>(Domain::Integers),
        key_cases::<Bls12381, Bls12381G2>(Domain::RootsOfUnity),
        key_cases::<Ed25519, Ed25519>(Domain::Integers),
        key_cases::<Secp256k1, Secp256k1>(Domain::Integers),
    ];
    let of_sets = [set_key_case::<Ed25519, Ed25519>(), set_key_case::<Bls12381, Bls12381G2>()];
    cases.into_iter().flatten().chain(of_sets).collect()
}

fn set_key_case<C: Curve, K: Twin<C>>() -> Case {
    let ceremony = Ceremony::<C>::of(Parameters { keys: 2, ..key_parameters([7; 32], 4, 1, 3) });
    let transcript = ceremony.transcript();
    Case::strict(ceremony.key_messages_in::<K>()[0].1.clone(), move |bytes| {
        let valid = &mut ValidShares::<K>::new();
        ceremony.party(4).verify_keys::<C, K>(&transcript, &[(1, bytes)], valid).is_empty()
    })
}

/// A KEY message, and the public key followed by the public shares.
fn key_cases<C: Curve, K: Twin<C>>(domain: Domain) -> [Case; 2] {
    const K_SHARES: usize = 3;
    let ceremony = Ceremony::<C>::in_domain(domain, 4, 1, K_SHARES);
    let transcript = ceremony.transcript();
    let inbox = ceremony.key_messages_in::<K>();
    let mut known = ValidShares::<K>::new();
    ceremony.party(4).verify_keys::<C, K>(&transcript, &received(&inbox), &mut known);
    let points = K::encode_points(&complete_each::<K>(&known, domain, 4, K_SHARES).unwrap());

    let claim = Case::strict(inbox[0].1.clone(), move |bytes| {
        let mut valid = ValidShares::<K>::new();
        let culprits =
            ceremony.party(4).verify_keys::<C, K>(&transcript, &[(1, bytes)], &mut valid);
        assert_eq!(culprits, if valid.is_empty() { vec![1] } else { vec![] });
        valid.get(&1).inspect(|share| assert_eq!(**share, known[&1])).is_some()
    });
    let public_shares = Case::malleable(points.clone(), move |bytes| {
        let points: Vec<_> = bytes.chunks(K::POINT_SIZE).collect();
        verify_degree::<K>(&points, domain, K_SHARES).is_ok()
    });
    // Without its last member, the committee still has k.
    let public_shares = public_shares.valid_when(move |bytes| {
        bytes == points || bytes == &points[..points.len() - K::POINT_SIZE]
    });
    [claim, public_shares]
}

/// The number of dealers, the dealers, and then their commitments. A transcript counts as accepted
/// if an honest member's RANDEX fits it.
fn transcript_case<C: Curve>(ceremony: Ceremony<C>) -> Case {
    let inbox = ceremony.randex_to(4);
    let dealers: Vec<_> = ceremony.dealers.iter().map(|dealer| *dealer as u8).collect();
    Case::malleable([field(&dealers), ceremony.vectors()].concat(), move |bytes| {
        let Some((dealers, vectors)) = take_field(bytes) else { return false };
        let dealers = dealers.iter().copied().map(usize::from).collect();
        let party = ceremony.party(4);
        Derivation::<C, C>::new(party, dealers, vectors.to_vec()).is_ok_and(|derivation| {
            derivation.find_bad_randex(party, &received(&inbox[..1])) == Ok(vec![])
        })
    })
}
