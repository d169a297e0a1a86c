use adkg_native::algebra::lagrange::Lagrange;
use adkg_native::curve::Curve;
use adkg_native::keygen::dealing::{Payload, Verdict};
use adkg_native::keygen::layout::Layout;
use ff::Field;
use group::Group;

use crate::fixtures::ceremony::{Ceremony, key_parameters, party};
use crate::support::{Torsion, shift_point, shift_scalar};

on_every_curve!(
    shares_lie_on_polynomials_of_degree_exactly_t,
    a_dealing_follows_from_the_seed_and_the_ceremony,
    a_dealing_cannot_be_replayed_or_resized,
    every_scalar_of_a_share_is_checked,
    a_wrong_commitment_is_caught_by_members_without_a_ciphertext,
    each_dealing_of_a_batch_gets_its_own_verdict,
    errors_that_cancel_in_a_plain_sum_are_caught
);

fn shares_lie_on_polynomials_of_degree_exactly_t<C: Curve>() {
    for (n, t, k, scalars) in [(4, 1, 2, 3), (6, 1, 4, 3), (6, 1, 5, 5), (7, 2, 5, 5)] {
        let (ceremony, basis) = (Ceremony::<C>::new(n, t, k), Lagrange::of_members(1..=n));
        for (dealer, scalars) in [(2 * t + 1, scalars), (2 * t + 2, scalars - 1)] {
            let size = Layout::new::<C>(&ceremony.parameters, dealer).size();
            assert_eq!(ceremony.dealing(dealer).payload().len(), size);
            assert_eq!(ceremony.share(dealer, 1).len(), scalars);
            for i in 0..scalars {
                let values: Vec<_> = (1..=n).map(|j| ceremony.share(dealer, j)[i]).collect();
                assert_eq!(basis.locate_errors(&values, t + 1), Some(vec![]));
                assert_eq!(basis.locate_errors(&values, t), None);
            }
        }
    }
}

fn a_dealing_follows_from_the_seed_and_the_ceremony<C: Curve>() {
    let deal = |sid| party(key_parameters([sid; 32], 4, 1, 3), 1).deal::<C>();
    assert_eq!(deal(1), deal(1));
    assert!(deal(1).chunks(32).zip(deal(2).chunks(32)).all(|(one, other)| one != other));
}

fn a_dealing_cannot_be_replayed_or_resized<C: Curve>() {
    let ceremony = Ceremony::<C>::new(4, 1, 3);
    let payload = ceremony.dealing(1).payload();
    for dealer in [0, 2, 5] {
        assert!(ceremony.receive(3, dealer, payload).is_err());
    }
    let elsewhere = party(key_parameters([8; 32], 4, 1, 3), 1).deal::<C>();
    let one_more_coefficient = [&payload[..C::POINT_SIZE], payload].concat();
    for payload in [&elsewhere, &one_more_coefficient, &[payload, &[0]].concat(), &payload[1..]] {
        assert!(ceremony.receive(3, 1, payload).is_err());
    }
}

/// Who finds no good share in member 1's dealing. Their complaints, and no others, must be upheld.
fn victims<C: Curve>(ceremony: &Ceremony<C>, payload: &[u8]) -> Vec<usize> {
    let is_victim = |j: &usize| {
        let (dealing, share) = ceremony.receive(*j, 1, payload).unwrap();
        let complaint = ceremony.party(*j).complain(&dealing);
        let verdict = ceremony.party(2).verify_complaint(&dealing, (*j, &complaint), &[]);
        assert_eq!(verdict.is_ok(), share.is_none());
        share.is_none()
    };
    (1..=ceremony.parameters.n).filter(is_victim).collect()
}

fn every_scalar_of_a_share_is_checked<C: Curve>() {
    let ceremony = Ceremony::<C>::new(4, 1, 3);
    for from_end in 1..=10 {
        let mut payload = ceremony.dealing(1).payload().to_vec();
        let (offset, victim) = (payload.len() - 32 * from_end, if from_end <= 5 { 4 } else { 3 });
        shift_scalar::<C>(&mut payload, offset, C::Scalar::ONE);
        assert_eq!(victims(&ceremony, &payload), [victim]);
        payload[offset..][..32].fill(255);
        assert_eq!(victims(&ceremony, &payload), [victim]);
    }
}

fn a_wrong_commitment_is_caught_by_members_without_a_ciphertext<C: Curve>() {
    let ceremony = Ceremony::<C>::new(4, 1, 3);
    for position in 0..6 {
        let mut payload = ceremony.dealing(1).payload().to_vec();
        shift_point::<C>(&mut payload, position * C::POINT_SIZE, C::h());
        assert_eq!(victims(&ceremony, &payload), [1, 2, 3, 4]);
    }
}

fn receive_together<C: Curve>(
    ceremony: &Ceremony<C>,
    member: usize,
    payloads: &[Vec<u8>],
) -> Vec<Verdict<C>> {
    let boxed = payloads.iter().map(|payload| Box::new(payload.clone()) as Payload);
    ceremony.party(member).receive_dealings((1..).zip(boxed).collect())
}

fn each_dealing_of_a_batch_gets_its_own_verdict<C: Curve>() {
    const FAULTS: usize = 9;
    let ceremony = Ceremony::<C>::new(7, 2, 5);
    let spoil = |dealer: usize, fault: usize| {
        let layout = Layout::new::<C>(&ceremony.parameters, dealer);
        let (own, points) = (layout.ciphertext(7).unwrap(), layout.commitments());
        let mut payload = ceremony.dealing(dealer).payload().to_vec();
        match fault {
            0 => drop(payload.pop()),
            1 => payload[layout.ephemeral_proof.start + 16] ^= 1,
            2 => payload[points][..C::POINT_SIZE].fill(0xff),
            3 => payload[points.end - C::POINT_SIZE..points.end].fill(0xff),
            4 => shift_point::<C>(&mut payload, points.end - C::POINT_SIZE, C::h()),
            5 => shift_scalar::<C>(&mut payload, own.start, C::Scalar::ONE),
            6 => shift_scalar::<C>(&mut payload, own.end - 32, C::Scalar::ONE),
            7 => payload[own].fill(0xff),
            8 => {
                let identity = C::encode_point(&C::Point::identity());
                payload[points]
                    .chunks_mut(C::POINT_SIZE)
                    .for_each(|at| at.copy_from_slice(&identity));
            }
            _ => {}
        }
        payload
    };
    // Each fault comes at each place, among other faults and among good dealings.
    let mixed = (0..12).map(|shift| std::array::from_fn(|i| (5 * i + shift) % 12));
    let lone = (0..7).map(|place| std::array::from_fn(|i| if i == place { 5 } else { FAULTS }));
    for faults in mixed.chain(lone).chain([[6; 7], [0; 7], [FAULTS; 7]]) {
        let payloads: Vec<_> = (1..).zip(faults).map(|(j, fault)| spoil(j, fault)).collect();
        let verdicts = receive_together(&ceremony, 7, &payloads);
        assert_eq!(verdicts.len(), 7);
        for ((dealer, fault), verdict) in (1..).zip(faults).zip(verdicts) {
            let share = verdict.map(|(dealing, share)| {
                assert_eq!(dealing.dealer, dealer);
                share.map(|share| share.to_vec())
            });
            let expected = match fault {
                0..4 => Err(ceremony.receive(7, dealer, &payloads[dealer - 1]).err().unwrap()),
                4..FAULTS => Ok(None),
                _ => Ok(Some(ceremony.share(dealer, 7).to_vec())),
            };
            assert_eq!(share, expected, "dealer {dealer} of {faults:?}");
        }
    }
    assert!(receive_together(&ceremony, 7, &[]).is_empty());
}

fn errors_that_cancel_in_a_plain_sum_are_caught<C: Curve>() {
    let ceremony = Ceremony::<C>::new(4, 1, 3);
    let own = Layout::new::<C>(&ceremony.parameters, 1).ciphertext(4).unwrap().start;
    // The second error is in another dealer's a, or in the same dealer's b or c.
    for (dealer, scalar) in [(2, 0), (1, 2), (1, 4)] {
        let mut payloads: Vec<_> =
            (1..=4).map(|j| ceremony.dealing(j).payload().to_vec()).collect();
        shift_scalar::<C>(&mut payloads[0], own, C::Scalar::ONE);
        shift_scalar::<C>(&mut payloads[dealer - 1], own + 32 * scalar, -C::Scalar::ONE);
        let verdicts = receive_together(&ceremony, 4, &payloads);
        let are_good: Vec<_> = verdicts.into_iter().map(|each| each.unwrap().1.is_some()).collect();
        assert_eq!(are_good, [false, dealer != 2, true, true]);
    }
}

on_curves_with_torsion!(parts_outside_the_group_change_no_verdict_on_a_dealing);

fn parts_outside_the_group_change_no_verdict_on_a_dealing<C: Torsion>() {
    let ceremony = Ceremony::<C>::new(4, 1, 3);
    let cheating = ceremony.cheating_dealing();
    for extra in C::torsion() {
        for (dealing, expected) in [(ceremony.dealing(1), vec![]), (&cheating, vec![4])] {
            let mut payload = dealing.payload().to_vec();
            for position in 0..6 {
                shift_point::<C>(&mut payload, position * C::POINT_SIZE, extra);
                assert_eq!(victims(&ceremony, &payload), expected);
            }
        }
    }
}
