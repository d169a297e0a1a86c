use adkg_native::curve::{Bls12381, Curve};
use adkg_native::keygen::keys::{PublicShares, complete, verify_degree};
use adkg_native::poly::{Lagrange, evaluate, point};
use ff::Field;

use crate::ceremony::{Ceremony, Inbox, received};
use crate::support::{scalars, shift_point, sorted, subsets, torsion};

on_every_curve!(
    any_k_messages_give_every_public_share,
    bisecting_finds_every_set_of_wrong_claims,
    errors_that_cancel_are_both_found,
    a_share_cannot_borrow_from_its_blinder,
    a_message_counts_for_one_sender_and_dealer_set,
    only_the_exact_degree_verifies,
    every_point_counts_for_the_degree,
);

fn verdict<C: Curve>(ceremony: &Ceremony<C>, inbox: &Inbox) -> (Vec<usize>, PublicShares<C>) {
    let (mut valid, transcript) = (PublicShares::<C>::new(), ceremony.transcript());
    let culprits = ceremony.party(1).verify_keys(&transcript, &received(inbox), &mut valid);
    assert!(inbox.iter().all(|(j, _)| valid.contains_key(j) != culprits.contains(j)));
    (sorted(culprits), valid)
}

/// A message with a sound proof, for a public share that is off by `error`.
fn wrong_claim<C: Curve>(ceremony: &Ceremony<C>, j: usize, error: C::Scalar) -> (usize, Vec<u8>) {
    let mut evaluation = ceremony.evaluation(j);
    evaluation[0] += error;
    (j, ceremony.party(j).key_message::<C>(&ceremony.dealers, &evaluation).unwrap())
}

fn degree_is<C: Curve>(points: &[C::Point], k: usize) -> bool {
    let encoded: Vec<_> = points.iter().map(C::encode_point).collect();
    verify_degree::<C>(&encoded.iter().map(Vec::as_slice).collect::<Vec<_>>(), k).is_ok()
}

fn any_k_messages_give_every_public_share<C: Curve>() {
    for (n, t, k) in [(4, 1, 2), (5, 1, 4), (7, 2, 5)] {
        let ceremony = Ceremony::<C>::new(n, t, k);
        let expected: Vec<_> = (1..=n).map(|j| C::mul_g(&ceremony.evaluation(j)[0])).collect();
        for inbox in subsets(&ceremony.key_messages(), k) {
            let (_, mut valid) = verdict(&ceremony, &inbox);
            let points = complete::<C>(&valid, n, k).unwrap();
            assert_eq!(points[1..], expected);
            assert!(degree_is::<C>(&points, k));
            valid.pop_last();
            assert!(complete::<C>(&valid, n, k).is_err());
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
    inbox[1].1 = party.key_message::<C>(&[1, 2, 3], &ceremony.evaluation(2)).unwrap();
    inbox[2].1 = party.key_message::<C>(&ceremony.dealers, &ceremony.evaluation(3)).unwrap();
    inbox.extend([(0, inbox[0].1.clone()), (5, inbox[0].1.clone())]);
    assert_eq!(verdict(&ceremony, &inbox).0, [0, 2, 3, 5]);
}

#[test]
fn a_public_share_outside_g1_is_refused() {
    let ceremony = Ceremony::<Bls12381>::new(4, 1, 3);
    for extra in torsion() {
        let mut inbox = ceremony.key_messages();
        shift_point::<Bls12381>(&mut inbox[1].1, 0, extra);
        shift_point::<Bls12381>(&mut inbox[1].1, 48, -extra);
        assert_eq!(verdict(&ceremony, &inbox).0, [2]);
        let mut points = public_shares::<Bls12381>(&scalars::<Bls12381>("key", 3));
        points[2] += extra;
        assert!(!degree_is::<Bls12381>(&points, 3));
    }
}

fn public_shares<C: Curve>(polynomial: &[C::Scalar]) -> Vec<C::Point> {
    (0..=6).map(|j| C::mul_g(&evaluate(polynomial, point(j)))).collect()
}

fn only_the_exact_degree_verifies<C: Curve>() {
    for count in 1..=7 {
        let mut polynomial = scalars::<C>("key", count);
        let points = public_shares::<C>(&polynomial);
        for k in 0..=8 {
            assert_eq!(degree_is::<C>(&points, k), k == count && k <= 6, "{count} as {k}");
        }
        polynomial[0] = C::Scalar::ZERO;
        assert!(!degree_is::<C>(&public_shares::<C>(&polynomial), count));
    }
}

fn every_point_counts_for_the_degree<C: Curve>() {
    for j in 0..=6 {
        let mut points = public_shares::<C>(&scalars::<C>("key", 3));
        points[j] += C::h();
        assert!(!degree_is::<C>(&points, 3));
    }
}
