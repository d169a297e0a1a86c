//! Refreshes and reshares: their constant terms, and an old holder's offset and pledge.

use adkg_native::algebra::domain::Domain::{self, Integers, RootsOfUnity};
use adkg_native::algebra::lagrange::Lagrange;
use adkg_native::algebra::polynomial::dot;
use adkg_native::curve::{Bls12381, Bls12381G2, Curve, Twin};
use adkg_native::keygen::completion::{ValidShares, complete_each};
use adkg_native::keygen::parameters::{Holders, Parameters, Purpose};
use adkg_native::keygen::randex::RandexCheck;
use adkg_native::keygen::transcript::Transcript;
use adkg_native::primitives::identity::SIGNATURE_SIZE;
use ff::Field;
use group::Group;

use crate::fixtures::ceremony::{Ceremony, held, party, received};
use crate::support::{shift_point, shift_scalar, subsets};

const OLD: Holders = Holders { n: 5, k: 3, domain: Integers };
const ENDORSEMENT: [u8; SIGNATURE_SIZE] = [9; SIGNATURE_SIZE];

/// Four new members, so that the first old holder is dealer 5.
fn reshare<C: Curve>() -> Ceremony<C> {
    Ceremony::with(Purpose::Reshare(OLD), Integers, 4, 1, 3)
}

pub fn public<K: Curve>(scalar: K::Scalar) -> Vec<u8> {
    K::encode_point(&K::mul_g(&scalar))
}

/// Every check passes, and k of the members' points give `secret`, where k - 1 do not.
fn assert_shares_of<C: Curve>(ceremony: &Ceremony<C>, secret: C::Scalar) {
    let (Parameters { n, k, domain, .. }, transcript) =
        (ceremony.parameters, ceremony.transcript());
    let mut values = Vec::new();
    for party in &ceremony.parties {
        let (check, inbox) = (RandexCheck::new(&transcript, party), ceremony.randex_to(party.me));
        assert_eq!(party.find_bad_randex(&transcript, &check, &received(&inbox)), Ok(vec![]));
        let evaluation = ceremony.evaluation(party.me);
        assert!(check.accepts(&evaluation));
        values.push(evaluation[0]);
    }
    let xs = domain.points::<C::Scalar>(n);
    let from = |first: usize, count: usize| {
        let weights = Lagrange::new(xs[first..][..count].to_vec()).at(C::Scalar::ZERO);
        dot(&weights, values[first..][..count].iter().copied())
    };
    assert!((0..=n - k).all(|first| from(first, k) == secret && from(first, k - 1) != secret));

    let (mut known, claims) = (ValidShares::<C>::new(), ceremony.key_messages());
    let party = ceremony.party(1);
    assert!(party.verify_keys::<C, C>(&transcript, &received(&claims[..k]), &mut known).is_empty());
    let expected: Vec<_> = [secret].iter().chain(&values).map(C::mul_g).collect();
    assert_eq!(complete_each::<C>(&known, domain, n, k), Ok(expected));
}

fn carries_the_secret<C: Curve>(old: Domain, new: Domain) {
    for ((old_n, old_k), (n, t, k)) in
        [((5, 3), (4, 1, 2)), ((4, 2), (7, 2, 5)), ((9, 7), (5, 1, 4))]
    {
        let old = Holders { n: old_n, k: old_k, domain: old };
        assert_shares_of(
            &Ceremony::<C>::with(Purpose::Reshare(old), new, n, t, k),
            held::<C>(old, 0),
        );
    }
}

fn shares_zero<C: Curve>(domain: Domain) {
    for (n, t, k) in [(4, 1, 2), (5, 1, 4), (7, 2, 5)] {
        assert_shares_of(&Ceremony::<C>::with(Purpose::Refresh, domain, n, t, k), C::Scalar::ZERO);
    }
}

fn a_refresh_shares_zero<C: Curve>() {
    shares_zero::<C>(Integers);
}

fn a_reshare_shares_the_old_secret<C: Curve>() {
    carries_the_secret::<C>(Integers, Integers);
}

#[test]
fn both_work_at_roots_of_unity_and_a_reshare_changes_the_domain() {
    shares_zero::<Bls12381>(RootsOfUnity);
    for (old, new) in
        [(RootsOfUnity, RootsOfUnity), (Integers, RootsOfUnity), (RootsOfUnity, Integers)]
    {
        carries_the_secret::<Bls12381>(old, new);
    }
}

fn any_k_holders_will_do<C: Curve>() {
    let mut ceremony = reshare::<C>();
    for holders in subsets(&[5, 6, 7, 8, 9], OLD.k) {
        ceremony.dealers = [vec![1, 2, 4], holders].concat();
        assert_shares_of(&ceremony, held::<C>(OLD, 0));
    }
}

fn a_transcript_needs_n_minus_t_members_and_exactly_k_holders<C: Curve>() {
    let mut ceremony = reshare::<C>();
    let mut accepts = |parameters: Parameters, dealers: &[usize]| {
        ceremony.dealers = dealers.iter().map(|dealer| *dealer.min(&9)).collect();
        Transcript::<C>::new(parameters, dealers.to_vec(), ceremony.vectors()).is_ok()
    };
    let parameters = reshare::<C>().parameters;
    assert!(accepts(parameters, &[1, 2, 3, 5, 6, 9]));
    for dealers in [
        &[1, 2, 3][..],
        &[1, 2, 3, 4, 5, 6],
        &[1, 2, 3, 5, 6, 7, 8],
        &[1, 2, 5, 6, 7],
        &[1, 2, 3, 5, 5, 6],
        &[1, 2, 3, 5, 6, 10],
    ] {
        assert!(!accepts(parameters, dealers), "{dealers:?}");
    }
    for purpose in [Purpose::Key, Purpose::Refresh] {
        assert!(!accepts(Parameters { purpose, ..parameters }, &[1, 2, 3, 5]));
    }
}

fn the_offset_moves_the_sharing_onto_the_holders_share<C: Curve>() {
    let ceremony = reshare::<C>();
    for members in subsets(&[1, 2, 3, 4], 2) {
        let weights = Lagrange::of_members(members.iter().copied()).at(C::Scalar::ZERO);
        let part = |i: usize| dot(&weights, members.iter().map(|j| ceremony.share(5, *j)[i]));
        assert_eq!(part(0), held::<C>(OLD, 1));
        assert_ne!(part(1), C::Scalar::ZERO, "the commitments are not blinded");
    }
}

/// Where the pledge starts. The offset comes just before.
fn pledge_start<C: Curve>(payload: &[u8]) -> usize {
    payload.len() - SIGNATURE_SIZE - 64 - C::POINT_SIZE
}

fn a_bad_offset_spoils_the_first_shares_and_complaints_are_upheld<C: Curve>() {
    let ceremony = reshare::<C>();
    let (mut wrong, mut unreadable) =
        [(); 2].map(|()| ceremony.dealing(5).payload().to_vec()).into();
    let start = pledge_start::<C>(&wrong) - 32;
    shift_scalar::<C>(&mut wrong, start, C::Scalar::ONE);
    unreadable[start..][..32].fill(255);
    for payload in [wrong, unreadable] {
        for member in 1..=4 {
            let (dealing, share) = ceremony.receive(member, 5, &payload).unwrap();
            let complaint = ceremony.party(member).complain(&dealing);
            let upheld =
                ceremony.party(3).verify_complaint(&dealing, (member, &complaint), &[]).is_ok();
            assert_eq!((share.is_none(), upheld), (member <= 2, member <= 2));
        }
    }
}

fn a_pledge_binds_the_commitment_the_dealer_and_the_ceremony<C: Curve>() {
    let ceremony = reshare::<C>();
    let honest = ceremony.dealing(5).payload();
    let start = pledge_start::<C>(honest);
    assert_eq!(honest[start..][..C::POINT_SIZE], public::<C>(held::<C>(OLD, 1)));
    assert!(honest.ends_with(&ENDORSEMENT));

    let handover = |parameters, dealer, share| {
        party(parameters, dealer).hand_over::<C>(&[share], &ENDORSEMENT).unwrap()
    };
    let share = held::<C>(OLD, 1);
    let others = [
        handover(ceremony.parameters, 5, share + C::Scalar::ONE),
        handover(ceremony.parameters, 6, share),
        handover(Parameters { sid: [8; 32], ..ceremony.parameters }, 5, share),
    ];
    for other in others {
        for (front, back) in [(honest, &other[..]), (&other[..], honest)] {
            assert!(ceremony.receive(1, 5, &[&front[..start], &back[start..]].concat()).is_err());
        }
    }
    for place in [0, start] {
        let mut shifted = honest.to_vec();
        shift_point::<C>(&mut shifted, place, C::Point::generator());
        assert!(ceremony.receive(1, 5, &shifted).is_err());
    }
}

fn holders_are_told_apart<C: Curve, K: Twin<C>>() {
    let ceremony = reshare::<C>();
    let is_of = |dealer, bytes: &[u8]| {
        ceremony.party(1).verify_holder::<C, K>(ceremony.dealing(dealer), bytes).is_ok()
    };
    for holder in 0..=OLD.n {
        let public_share = public::<K>(held::<C>(OLD, holder));
        assert!(
            (1..=9)
                .all(|dealer| is_of(dealer, &public_share) == (holder > 0 && dealer == 4 + holder))
        );
    }
    assert!(!is_of(5, &[]) && !is_of(5, &public::<K>(-held::<C>(OLD, 1))));
}

fn a_handover_fits_only_its_holders_public_share<C: Curve>() {
    holders_are_told_apart::<C, C>();
}

#[test]
fn a_handover_in_g1_fits_only_its_holders_public_share_in_g2() {
    holders_are_told_apart::<Bls12381, Bls12381G2>();
}

fn only_a_holder_hands_over<C: Curve>() {
    let ceremony = reshare::<C>();
    assert!(ceremony.party(4).hand_over::<C>(&[C::Scalar::ONE], &ENDORSEMENT).is_err());
    for (dealer, claimed) in [(5, 4), (4, 5), (5, 6), (9, 10)] {
        assert!(ceremony.receive(1, claimed, ceremony.dealing(dealer).payload()).is_err());
    }
}

on_every_curve!(
    a_refresh_shares_zero,
    a_reshare_shares_the_old_secret,
    any_k_holders_will_do,
    a_transcript_needs_n_minus_t_members_and_exactly_k_holders,
    the_offset_moves_the_sharing_onto_the_holders_share,
    a_bad_offset_spoils_the_first_shares_and_complaints_are_upheld,
    a_pledge_binds_the_commitment_the_dealer_and_the_ceremony,
    a_handover_fits_only_its_holders_public_share,
    only_a_holder_hands_over
);
