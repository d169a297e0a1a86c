use adkg_native::Invalid;
use adkg_native::algebra::lagrange::Lagrange;
use adkg_native::curve::Curve;
use ff::Field;

use crate::fixtures::ceremony::{Ceremony, received};
use crate::support::{shift_scalar, subsets};

on_every_curve!(
    a_complaint_cannot_frame_an_honest_dealer,
    any_t_plus_one_helpers_restore_a_share,
    a_wrong_help_spoils_the_share_and_is_named,
    errors_that_cancel_give_the_true_share_and_are_still_named,
    help_opens_for_its_victim_and_dealing_only
);

fn a_complaint_cannot_frame_an_honest_dealer<C: Curve>() {
    let ceremony = Ceremony::<C>::new(4, 1, 3);
    let (honest, judge) = (ceremony.dealing(1), ceremony.party(2));
    // Each holds a point under which member 4's share would look wrong, with a real proof.
    let of_another_member = ceremony.party(3).complain(honest);
    let of_another_dealer = ceremony.party(4).complain(ceremony.dealing(3));
    for complaint in [of_another_member, of_another_dealer] {
        for victim in [0, 4, 5] {
            assert!(judge.verify_complaint(honest, (victim, &complaint), &[]).is_err());
        }
    }
}

fn any_t_plus_one_helpers_restore_a_share<C: Curve>() {
    let ceremony = Ceremony::<C>::new(7, 2, 5);
    let inbox = ceremony.helps(1, 4);
    let victim = ceremony.party(4);
    assert_eq!(victim.find_bad_help(ceremony.dealing(1), &received(&inbox)), [0; 0]);
    for helps in (0..=4).flat_map(|size| subsets(&inbox, size)) {
        let share = victim.interpolate_help(ceremony.dealing(1), &received(&helps));
        let expected = (helps.len() == 3).then(|| ceremony.share(1, 4).to_vec());
        assert_eq!(share.ok().map(|share| share.to_vec()), expected);
    }
}

fn a_wrong_help_spoils_the_share_and_is_named<C: Curve>() {
    let ceremony = Ceremony::<C>::new(7, 2, 5);
    let victim = ceremony.party(7);
    let dealing = ceremony.dealing(1);
    for scalar in 0..5 {
        let mut inbox = ceremony.helps(1, 7);
        shift_scalar::<C>(&mut inbox[0].1, 32 * scalar, C::Scalar::ONE);
        inbox[3].1.pop();
        inbox.extend([0, 8].map(|stranger| (stranger, inbox[1].1.clone())));
        let helps = received(&inbox);
        assert_eq!(victim.find_bad_help(dealing, &helps), [1, 4, 0, 8]);
        let refusal = |helps| victim.interpolate_help(dealing, helps).err();
        assert_eq!(refusal(&helps[..3]), Some(Invalid("the recovered share is not good")));
        assert_eq!(refusal(&helps[1..4]), Some(Invalid("a ciphertext has the wrong length")));
        assert_eq!(refusal(&helps[4..7]), Some(Invalid("there is no such member")));
    }
}

fn errors_that_cancel_give_the_true_share_and_are_still_named<C: Curve>() {
    let ceremony = Ceremony::<C>::new(7, 2, 5);
    let victim = ceremony.party(7);
    let weights = Lagrange::<C::Scalar>::of_members(1..=3).at(7.into());
    let mut inbox = ceremony.helps(1, 7);
    shift_scalar::<C>(&mut inbox[0].1, 0, weights[1]);
    shift_scalar::<C>(&mut inbox[1].1, 0, -weights[0]);
    let helps = received(&inbox[..3]);
    let share = victim.interpolate_help(ceremony.dealing(1), &helps).unwrap();
    assert_eq!(share[..], *ceremony.share(1, 7));
    assert_eq!(victim.find_bad_help(ceremony.dealing(1), &helps), [1, 2]);
}

fn help_opens_for_its_victim_and_dealing_only<C: Curve>() {
    let ceremony = Ceremony::<C>::new(4, 1, 3);
    let share = ceremony.share(1, 1);
    let help = |from, dealer, to| ceremony.party(from).help(ceremony.dealing(dealer), share, to);
    // The same scalars must never meet the same pads.
    for other in [help(1, 2, 4), help(1, 1, 3), help(4, 1, 1)] {
        assert_ne!(other.unwrap(), help(1, 1, 4).unwrap());
    }
    assert!(help(1, 1, 0).is_err() && help(1, 1, 5).is_err());
    let inbox = ceremony.helps(1, 4);
    let overheard = received(&inbox[..2]);
    assert!(ceremony.party(3).interpolate_help(ceremony.dealing(1), &overheard).is_err());
}
