use adkg_native::algebra::domain::Domain::{Integers, RootsOfUnity};
use adkg_native::algebra::lagrange::Lagrange;
use adkg_native::curve::{Bls12381, Bls12381G2, Curve, Twin};
use adkg_native::keygen::completion::{PublicShares, ValidShares, complete};
use adkg_native::keygen::randex::RandexCheck;
use blstrs::Scalar;
use ff::Field;
use group::Group;

use super::completion::{degree_in, degree_is, public_shares};
use crate::fixtures::ceremony::{Ceremony, Inbox, of_only_key, received};
use crate::support::{Torsion, scalars, shift_point, sorted, subsets};

on_every_curve!(
    any_k_messages_give_every_public_share,
    bisecting_finds_every_set_of_wrong_claims,
    errors_that_cancel_are_both_found,
    a_share_cannot_borrow_from_its_blinder,
    a_message_counts_for_one_sender_and_dealer_set
);

fn verdict<C: Curve>(ceremony: &Ceremony<C>, inbox: &Inbox) -> (Vec<usize>, PublicShares<C>) {
    verdict_in::<C, C>(ceremony, inbox)
}

fn verdict_in<C: Curve, K: Twin<C>>(
    ceremony: &Ceremony<C>,
    inbox: &Inbox,
) -> (Vec<usize>, PublicShares<K>) {
    let (mut valid, transcript) = (ValidShares::<K>::new(), ceremony.transcript());
    let culprits = ceremony.party(1).verify_keys::<C, K>(&transcript, &received(inbox), &mut valid);
    assert!(inbox.iter().all(|(j, _)| valid.contains_key(j) != culprits.contains(j)));
    (sorted(culprits), of_only_key::<K>(valid))
}

/// A message with a sound proof, for a public share that is off by `error`.
fn wrong_claim<C: Curve>(ceremony: &Ceremony<C>, j: usize, error: C::Scalar) -> (usize, Vec<u8>) {
    let mut evaluation = ceremony.evaluation(j);
    evaluation[0] += error;
    (j, ceremony.party(j).key_message::<C, C>(&ceremony.dealers, &[], &evaluation).unwrap())
}

fn any_k_messages_give_every_public_share<C: Curve>() {
    for (n, t, k) in [(4, 1, 2), (5, 1, 4), (7, 2, 5)] {
        let ceremony = Ceremony::<C>::new(n, t, k);
        let expected: Vec<_> = (1..=n).map(|j| C::mul_g(&ceremony.evaluation(j)[0])).collect();
        for inbox in subsets(&ceremony.key_messages(), k) {
            let (_, mut valid) = verdict(&ceremony, &inbox);
            let points = complete::<C>(&valid, Integers, n, k).unwrap();
            assert_eq!(points[1..], expected);
            assert!(degree_is::<C>(&points, k));
            valid.pop_last();
            assert!(complete::<C>(&valid, Integers, n, k).is_err());
        }
    }
}

fn bisecting_finds_every_set_of_wrong_claims<C: Curve>() {
    let ceremony = Ceremony::<C>::new(5, 1, 4);
    let honest = ceremony.key_messages();
    let wrong: Inbox = (1..=5).map(|j| wrong_claim(&ceremony, j, C::Scalar::ONE)).collect();
    for liars in (0..=5).flat_map(|count| subsets(&[1, 2, 3, 4, 5], count)) {
        let mut inbox = honest.clone();
        liars.iter().for_each(|j| inbox[j - 1] = wrong[j - 1].clone());
        assert_eq!(verdict(&ceremony, &inbox).0, liars);
    }
}

/// They would pass a check of the interpolation at 0, or of the plain sum.
fn errors_that_cancel_are_both_found<C: Curve>() {
    let ceremony = Ceremony::<C>::new(7, 2, 5);
    let at_zero = Lagrange::of_members(1..=5).at(C::Scalar::ZERO);
    for weights in [at_zero, vec![C::Scalar::ONE; 5]] {
        let mut inbox = ceremony.key_messages()[..5].to_vec();
        inbox[2] = wrong_claim(&ceremony, 3, weights[3]);
        inbox[3] = wrong_claim(&ceremony, 4, -weights[2]);
        assert_eq!(verdict(&ceremony, &inbox).0, [3, 4]);
    }
}

/// The sum still opens the commitment, so only the proof stands in the way.
fn a_share_cannot_borrow_from_its_blinder<C: Curve>() {
    let ceremony = Ceremony::<C>::new(4, 1, 3);
    let mut inbox = ceremony.key_messages();
    shift_point::<C>(&mut inbox[1].1, 0, C::h());
    shift_point::<C>(&mut inbox[1].1, C::POINT_SIZE, -C::h());
    assert_eq!(verdict(&ceremony, &inbox).0, [2]);
}

fn a_message_counts_for_one_sender_and_dealer_set<C: Curve>() {
    let ceremony = Ceremony::<C>::new(4, 1, 3);
    let (mut inbox, party) = (ceremony.key_messages(), ceremony.party(2));
    inbox[1].1 = party.key_message::<C, C>(&[1, 2, 3], &[], &ceremony.evaluation(2)).unwrap();
    inbox[2].1 =
        party.key_message::<C, C>(&ceremony.dealers, &[], &ceremony.evaluation(3)).unwrap();
    inbox.extend([(0, inbox[0].1.clone()), (5, inbox[0].1.clone())]);
    assert_eq!(verdict(&ceremony, &inbox).0, [0, 2, 3, 5]);
}

on_curves_with_torsion!(a_public_share_outside_the_group_is_refused);

fn a_public_share_outside_the_group_is_refused<C: Torsion>() {
    let ceremony = Ceremony::<C>::new(4, 1, 3);
    for extra in C::torsion() {
        let mut inbox = ceremony.key_messages();
        shift_point::<C>(&mut inbox[1].1, 0, extra);
        shift_point::<C>(&mut inbox[1].1, C::POINT_SIZE, -extra);
        assert_eq!(verdict(&ceremony, &inbox).0, [2]);
        let mut points = public_shares::<C>(&scalars::<C>("key", 3));
        points[2] += extra;
        assert!(!degree_is::<C>(&points, 3));
    }
}

/// RANDEX is checked against a multi-exponentiation, and KEY against the transforms.
#[test]
fn commitments_by_ntt_accept_each_true_share_and_no_other() {
    for (n, t, k) in [(4, 1, 2), (4, 1, 3), (5, 1, 4), (7, 2, 4), (8, 2, 6), (9, 2, 3)] {
        let ceremony = Ceremony::<Bls12381>::in_domain(RootsOfUnity, n, t, k);
        let transcript = ceremony.transcript();
        assert!((1..=n).all(|j| {
            RandexCheck::new(&transcript, &ceremony.parties[j - 1]).accepts(&ceremony.evaluation(j))
        }));
        let mut inbox = ceremony.key_messages();
        let (culprits, valid) = verdict(&ceremony, &inbox);
        assert!(culprits.is_empty(), "{n}, {t}, {k}");
        let points = complete::<Bls12381>(&valid, RootsOfUnity, n, k).unwrap();
        assert!(degree_in::<Bls12381>(RootsOfUnity, &points, k));
        inbox[0] = wrong_claim(&ceremony, 1, Scalar::ONE);
        inbox[n - 1] = wrong_claim(&ceremony, n, -Scalar::ONE);
        assert_eq!(verdict(&ceremony, &inbox).0, [1, n]);
    }
}

#[test]
fn a_g2_key_has_the_logarithms_of_the_work_in_g1() {
    for domain in [Integers, RootsOfUnity] {
        let ceremony = Ceremony::<Bls12381>::in_domain(domain, 5, 1, 3);
        let inbox = ceremony.key_messages_in::<Bls12381G2>()[2..].to_vec();
        let (_, valid) = verdict_in::<_, Bls12381G2>(&ceremony, &inbox);
        let points = complete::<Bls12381G2>(&valid, domain, 5, 3).unwrap();
        assert!((1..=5).all(|j| points[j] == Bls12381G2::mul_g(&ceremony.evaluation(j)[0])));
        assert!(degree_in::<Bls12381G2>(domain, &points, 3));
    }
}

/// Everything in G1 is right, so only the pairing stands in the way.
#[test]
fn every_set_of_wrong_twins_is_found_even_if_they_cancel() {
    for domain in [Integers, RootsOfUnity] {
        let ceremony = Ceremony::<Bls12381>::in_domain(domain, 4, 1, 3);
        let honest = ceremony.key_messages_in::<Bls12381G2>();
        let at_zero = Lagrange::new(domain.points::<Scalar>(4)).at(Scalar::ZERO);
        for liars in (0..=4).flat_map(|count| subsets(&[1, 2, 3, 4], count)) {
            for weights in [&[Scalar::ONE; 4][..], &at_zero] {
                let (mut inbox, mut error) = (honest.clone(), Bls12381G2::h());
                for j in &liars {
                    let scaled = error * weights[j - 1].invert().unwrap();
                    shift_point::<Bls12381G2>(&mut inbox[j - 1].1, 0, scaled);
                    error = -error;
                }
                assert_eq!(verdict_in::<_, Bls12381G2>(&ceremony, &inbox).0, liars);
            }
        }
    }
}

#[test]
fn a_twin_that_is_absent_zero_or_matches_a_wrong_share_is_refused() {
    let ceremony = Ceremony::<Bls12381>::new(4, 1, 3);
    let mut inbox = ceremony.key_messages_in::<Bls12381G2>();
    inbox[0].1.drain(..96);
    inbox[1].1[..96].copy_from_slice(&Bls12381G2::encode_point(&Group::identity()));
    let wrong = [Scalar::ONE; 2];
    inbox[2].1 = ceremony
        .party(3)
        .key_message::<Bls12381, Bls12381G2>(&ceremony.dealers, &[], &wrong)
        .unwrap();
    assert_eq!(verdict_in::<_, Bls12381G2>(&ceremony, &inbox).0, [1, 2, 3]);
}
