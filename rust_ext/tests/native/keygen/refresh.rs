use adkg_native::curve::Curve;
use adkg_native::keygen::refresh::{refreshed, update_between};

use super::handover::public;

fn an_update_must_leave_the_key_as_it_is<K: Curve>() {
    let points = |values: [u64; 3]| values.map(|value| public::<K>(value.into()));
    let [old, update, new] = [[5, 6, 7], [0, 2, 4], [5, 8, 11]].map(points);
    let [old, update, new] = [&old, &update, &new].map(|all| all.each_ref().map(Vec::as_slice));
    assert_eq!(refreshed::<K>(2, &old, &update).unwrap(), new);
    assert_eq!(update_between::<K>(&old, &new).unwrap(), update);
    for wrong in [&new[..], &update[..2], &[], &[update[0], update[1], b"short"]] {
        assert!(refreshed::<K>(2, &old, wrong).is_err());
    }
}

on_every_curve!(an_update_must_leave_the_key_as_it_is);

on_curve!(bls12_381_g2, Bls12381G2, an_update_must_leave_the_key_as_it_is);
