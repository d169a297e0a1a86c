use adkg_native::Invalid;
use adkg_native::curve::Curve;
use adkg_native::keygen::derivation::Derivation;
use adkg_native::keygen::keys::key_shares;
use adkg_native::primitives::secret::Secret;

use crate::fixtures::ceremony::{Ceremony, received};

on_every_curve!(good_keys_are_remembered_until_there_are_k, a_refresh_adds_the_old_share);

fn good_keys_are_remembered_until_there_are_k<C: Curve>() {
    let ceremony = Ceremony::<C>::new(4, 1, 3);
    let party = ceremony.party(1);
    let derivation =
        Derivation::<C, C>::new(party, ceremony.dealers.clone(), ceremony.vectors()).unwrap();
    assert_eq!(derivation.verify_evaluation(&ceremony.evaluation(1)), Ok(()));
    assert!(derivation.verify_evaluation(&ceremony.evaluation(2)).is_err());

    let mut inbox = ceremony.key_messages();
    inbox[1].1 = inbox[0].1.clone();
    assert_eq!(derivation.find_bad_keys(party, &received(&inbox[..3])), [2]);
    assert_eq!(derivation.public_shares(), Err(Invalid("a key needs k public shares")));
    assert_eq!(derivation.find_bad_keys(party, &received(&inbox[3..])), [0; 0]);
    let expected = [1, 2, 3, 4].map(|j| C::mul_g(&ceremony.evaluation(j)[0]));
    assert_eq!(derivation.public_shares().unwrap()[1..], expected);
}

fn a_refresh_adds_the_old_share<C: Curve>() {
    let evaluation = [5.into(), 6.into()];
    let old = [Secret::from_scalar::<C>(&7.into())];
    let share = |old: Option<&[Secret]>| {
        *key_shares::<C>(&evaluation, old).unwrap()[0].to_scalar::<C>().unwrap()
    };
    assert_eq!([share(None), share(Some(&old))], [5.into(), 12.into()]);
}
