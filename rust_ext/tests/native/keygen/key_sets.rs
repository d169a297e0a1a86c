//! Section M, and the mistakes that a key set invites.

use adkg_native::algebra::domain::Domain::{self, Integers, RootsOfUnity};
use adkg_native::algebra::lagrange::Lagrange;
use adkg_native::algebra::polynomial::{dot, evaluate, geometric, point};
use adkg_native::curve::{Bls12381, Bls12381G2, Curve, Ristretto255, Twin};
use adkg_native::keygen::completion::{ValidShares, complete_each};
use adkg_native::keygen::pads::decrypt;
use adkg_native::keygen::parameters::{Holders, Parameters, Purpose};
use adkg_native::keygen::refresh::refreshed;
use adkg_native::keygen::share_set::{SEALED_SHARE_SIZE, ShareSet, unseal_share};
use adkg_native::keygen::transcript::Transcript;
use adkg_native::primitives::hash::Hash;
use adkg_native::primitives::proof::{Equation, Statement};
use ff::Field;
use group::Group;

use super::handover::public;
use crate::fixtures::ceremony::{Ceremony, held_of_set, key_parameters, party, received, secret};
use crate::support::{Torsion, shift_point, sorted, subsets};

type Scalar = <Ristretto255 as Curve>::Scalar;

const OLD: Holders = Holders { n: 5, k: 3, domain: Integers };

on_every_curve!(
    every_purpose_gives_its_keys_from_any_k_messages,
    errors_in_two_keys_do_not_cancel,
    a_dealer_cannot_fit_its_secret_to_the_mixer,
    a_holder_must_deal_its_true_share_of_every_key,
    an_update_must_leave_every_key_as_it_is
);

on_curves_with_torsion!(each_public_share_must_be_in_the_group);

fn set_of(keys: usize, n: usize, t: usize, k: usize) -> Parameters {
    Parameters { keys, ..key_parameters([7; 32], n, t, k) }
}

fn culprits<C: Curve, K: Twin<C>>(
    ceremony: &Ceremony<C>,
    transcript: &Transcript<C>,
    inbox: &[(usize, Vec<u8>)],
) -> Vec<usize> {
    let valid = &mut ValidShares::<K>::new();
    sorted(ceremony.party(1).verify_keys::<C, K>(transcript, &received(inbox), valid))
}

fn gives_its_keys<C: Curve, K: Twin<C>>(domain: Domain) {
    for purpose in [Purpose::Key, Purpose::Refresh, Purpose::Reshare(OLD)] {
        let (keys, n, k) = (3, 5, 4);
        let ceremony = Ceremony::<C>::of(Parameters { purpose, domain, ..set_of(keys, n, 1, k) });
        let evaluations: Vec<_> = (1..=n).map(|j| ceremony.evaluation(j)).collect();
        let at_zero = Lagrange::new(domain.points(n)).at(C::Scalar::ZERO);
        let mut secrets = Vec::new();
        let mut expected = Vec::new();
        for key in 0..keys {
            let shares: Vec<_> = evaluations.iter().map(|pairs| pairs[2 * key]).collect();
            secrets.push(dot(&at_zero, shares.iter().copied()));
            expected.extend([secrets[key]].iter().chain(&shares).map(K::mul_g));
        }
        match purpose {
            Purpose::Refresh => assert_eq!(secrets, [C::Scalar::ZERO; 3]),
            Purpose::Reshare(_) => assert_eq!(secrets, held_of_set::<C>(OLD, 0, keys)),
            _ => assert!(secrets[0] != secrets[1] && secrets[1] != secrets[2]),
        }
        for inbox in subsets(&ceremony.key_messages_in::<K>(), k) {
            let mut valid = ValidShares::<K>::new();
            ceremony.party(1).verify_keys::<C, K>(
                &ceremony.transcript(),
                &received(&inbox),
                &mut valid,
            );
            assert_eq!(complete_each::<K>(&valid, domain, n, k).unwrap(), expected);
            valid.pop_last();
            assert!(complete_each::<K>(&valid, domain, n, k).is_err());
        }
    }
}

fn every_purpose_gives_its_keys_from_any_k_messages<C: Curve>() {
    gives_its_keys::<C, C>(Integers);
}

#[test]
fn so_it_does_in_g2_and_at_roots_of_unity() {
    gives_its_keys::<Bls12381, Bls12381G2>(RootsOfUnity);
}

fn rank(mut rows: Vec<Vec<Scalar>>) -> usize {
    let mut rank = 0;
    while let Some(row) = rows.pop() {
        if let Some(pivot) = row.iter().position(|entry| *entry != Scalar::ZERO) {
            rank += 1;
            let inverse = row[pivot].invert();
            for other in &mut rows {
                let factor = other[pivot] * inverse;
                other.iter_mut().zip(&row).for_each(|(entry, term)| *entry -= factor * term);
            }
        }
    }
    rank
}

/// A member's shares of the agreed dealings, if one secret of one dealer has this share, and all
/// else is 0. All that follows is linear, so such inputs give the rows of its matrix.
fn lone_share(
    ceremony: &Ceremony<Ristretto255>,
    dealer: usize,
    secret: usize,
    share: Scalar,
) -> Vec<Vec<Scalar>> {
    let mut shares =
        vec![vec![Scalar::ZERO; 2 * ceremony.parameters.secrets()]; ceremony.dealers.len()];
    shares[ceremony.dealers.iter().position(|d| *d == dealer).unwrap()][2 * secret] = share;
    shares
}

fn slices<T>(lists: &[Vec<T>]) -> Vec<&[T]> {
    lists.iter().map(Vec::as_slice).collect()
}

/// Otherwise keys would share coefficients, and everything would still verify.
#[test]
fn any_honest_dealers_make_all_coefficients_independent() {
    for (keys, n, t, k) in [(3, 4, 1, 3), (2, 7, 2, 5), (5, 7, 2, 4)] {
        assert!(!usize::is_multiple_of(keys * k, n - 2 * t));
        let mut ceremony = Ceremony::<Ristretto255>::of(set_of(keys, n, t, k));
        ceremony.dealers = (1..=n).collect();
        let transcript = ceremony.transcript();
        let row = |dealer: usize, secret: usize| {
            let shares = lone_share(&ceremony, dealer, secret, Scalar::ONE);
            transcript.extract(&slices(&shares), 0).unwrap().to_vec()
        };
        for honest in subsets(&ceremony.dealers, n - 2 * t) {
            let secrets = 0..ceremony.parameters.secrets();
            let rows = secrets.flat_map(|secret| honest.iter().map(move |d| row(*d, secret)));
            assert_eq!(rank(rows.collect()), keys * k, "{honest:?}");
        }
    }
}

/// The faulty members are the last t. They have their shares of every dealing, and every RANDEX
/// that is sent to, or kept for, the last `opened` members. This says how many keys stay unknown.
fn hidden_keys(ceremony: &Ceremony<Ristretto255>, opened: usize) -> usize {
    let Parameters { n, t, keys, .. } = ceremony.parameters;
    let transcript = ceremony.transcript();
    let mut seen = Vec::new();
    let mut seen_and_keys = Vec::new();
    for &dealer in &ceremony.dealers[..n - 2 * t] {
        for secret in 0..ceremony.parameters.secrets() {
            for degree in 0..=t {
                let share_at = |j: usize| point::<Scalar>(j).pow_vartime([degree as u64]);
                let shares_at = |j: usize| lone_share(ceremony, dealer, secret, share_at(j));
                let mut view: Vec<_> = (n - t + 1..=n).flat_map(shares_at).flatten().collect();
                for sender in 1..=n {
                    let sent =
                        ceremony.party(sender).randex(&transcript, &slices(&shares_at(sender)));
                    for (recipient, ciphertext) in (1..).zip(sent.unwrap()).skip(n - opened) {
                        let pads = ceremony
                            .party(recipient)
                            .pads_from(sender, ceremony.parameters.hash("randex"));
                        let pads = pads.to_scalars::<Ristretto255>(2 * keys);
                        view.extend(decrypt::<Ristretto255>(&ciphertext, pads).unwrap().iter());
                    }
                }
                let coefficients = transcript.extract(&slices(&shares_at(0)), 0).unwrap();
                seen_and_keys.push([&view[..], &coefficients[..keys]].concat());
                seen.push(view);
            }
        }
    }
    rank(seen_and_keys) - rank(seen)
}

#[test]
fn all_that_is_sent_to_fewer_than_k_members_leaves_every_key_undetermined() {
    for (keys, n, t, k) in [(3, 4, 1, 3), (3, 4, 1, 2), (2, 7, 2, 5), (4, 7, 2, 3)] {
        let ceremony = Ceremony::<Ristretto255>::of(set_of(keys, n, t, k));
        assert_eq!([k - 1, k].map(|opened| hidden_keys(&ceremony, opened)), [keys, 0]);
    }
}

fn errors_in_two_keys_do_not_cancel<C: Curve>() {
    let ceremony = Ceremony::<C>::of(set_of(3, 4, 1, 3));
    let mut inbox = ceremony.key_messages();
    let mut wrong = ceremony.evaluation(2);
    wrong[0] += C::Scalar::ONE;
    wrong[4] -= C::Scalar::ONE;
    inbox[1].1 = ceremony
        .party(2)
        .key_message::<C, C>(&ceremony.dealers, &ceremony.vectors(), &wrong)
        .unwrap();
    assert_eq!(culprits::<C, C>(&ceremony, &ceremony.transcript(), &inbox), [2]);
}

/// Member j's KEY for any points, by the rules of the docs, and its mixer.
fn forged<C: Curve>(
    ceremony: &Ceremony<C>,
    j: usize,
    twins: &[u8],
    points: &[C::Point],
    evaluation: &[C::Scalar],
) -> (Vec<u8>, C::Scalar) {
    let claimed = [twins, &C::encode_points(points)].concat();
    let context = ceremony.parameters.hash("key").number(ceremony.dealers.len());
    let context = ceremony.dealers.iter().copied().fold(context, Hash::number);
    let context = context.bytes(&ceremony.vectors()).number(j).bytes(&claimed);
    let mixer = context.clone().bytes(b"mixer").to_scalar::<C>();
    let sum = |part: usize| {
        let column: Vec<_> = evaluation.iter().skip(part).step_by(2).copied().collect();
        evaluate(&column, mixer)
    };
    let images = [C::mul_g(&sum(0)), C::mul_h(&sum(1))];
    let equations = vec![
        Equation { image: images[0], witness: 0, base: C::Point::generator() },
        Equation { image: images[1], witness: 1, base: C::h() },
    ];
    let sent = C::encode_points([&points[points.len() - 1], &images[1]]);
    let statement = Statement::<C>::with_encoded_images(context, equations, &sent);
    let proof = statement.prove_for_batch(&[sum(0), sum(1)], &secret(j));
    ([claimed, C::encode_point(&images[1]), proof].concat(), mixer)
}

fn public_shares<C: Curve>(evaluation: &[C::Scalar]) -> Vec<C::Point> {
    evaluation.iter().step_by(2).map(C::mul_g).collect()
}

/// Member 4 claims a wrong point, works out its mixer, and only then chooses its last secret.
fn a_dealer_cannot_fit_its_secret_to_the_mixer<C: Curve>() {
    let ceremony = Ceremony::<C>::of(set_of(2, 4, 1, 3));
    let mut claimed = ceremony.evaluation(4);
    assert_eq!(
        forged(&ceremony, 4, &[], &public_shares::<C>(&claimed), &claimed).0,
        ceremony.key_messages()[3].1
    );
    claimed[0] += C::Scalar::ONE;
    let (message, mixer) = forged(&ceremony, 4, &[], &public_shares::<C>(&claimed), &claimed);

    // Adding d to that secret adds d * x^2 to the first key at x, and 4 d * x^2 to the second.
    let gain = point::<C::Scalar>(16) * (C::Scalar::ONE + mixer * point::<C::Scalar>(4));
    let change = gain.invert().unwrap();
    let mut vectors = ceremony.vectors();
    let last = vectors.len() - ceremony.parameters.commitment_size::<C>();
    shift_point::<C>(&mut vectors, last, C::mul_g(&(change * C::cofactor_inverse())));
    let fitted =
        Transcript::new(ceremony.parameters, ceremony.dealers.clone(), vectors.clone()).unwrap();

    let mut truth = ceremony.evaluation(4);
    truth[0] += change * point::<C::Scalar>(16);
    truth[2] += change * point::<C::Scalar>(64);
    assert_eq!(truth[0] + mixer * truth[2], claimed[0] + mixer * claimed[2], "the errors cancel");
    let honest =
        ceremony.party(4).key_message::<C, C>(&ceremony.dealers, &vectors, &truth).unwrap();
    assert_eq!(culprits::<C, C>(&ceremony, &fitted, &[(4, honest)]), [0; 0]);
    assert_eq!(culprits::<C, C>(&ceremony, &fitted, &[(4, message)]), [4]);
}

/// In the sum, the part of small order vanishes for one mixer in a few.
fn each_public_share_must_be_in_the_group<C: Torsion>() {
    let mut vanished = 0;
    for sid in 0..16 {
        let ceremony = Ceremony::<C>::of(Parameters { sid: [sid; 32], ..set_of(2, 4, 1, 2) });
        let evaluation = ceremony.evaluation(2);
        let mut points = public_shares::<C>(&evaluation);
        let clean = points.clone();
        points[1] += C::torsion()[0];
        let (message, mixer) = forged(&ceremony, 2, &[], &points, &evaluation);
        let sum = |points: Vec<C::Point>| C::weighted_sum(geometric(C::Scalar::ONE, mixer), points);
        vanished += usize::from(sum(points) == sum(clean));
        assert_eq!(culprits::<C, C>(&ceremony, &ceremony.transcript(), &[(2, message)]), [2]);
    }
    assert!(vanished > 0);
}

/// Everything in G1 is right, and so is the proof.
#[test]
fn wrong_twins_of_two_keys_do_not_cancel() {
    let ceremony = Ceremony::<Bls12381>::of(set_of(3, 4, 1, 3));
    let mut inbox = ceremony.key_messages_in::<Bls12381G2>();
    let evaluation = ceremony.evaluation(2);
    let points = public_shares::<Bls12381>(&evaluation);
    let mut twins = inbox[1].1[..3 * 96].to_vec();
    assert_eq!(forged(&ceremony, 2, &twins, &points, &evaluation).0, inbox[1].1);
    shift_point::<Bls12381G2>(&mut twins, 96, Bls12381G2::h());
    shift_point::<Bls12381G2>(&mut twins, 2 * 96, -Bls12381G2::h());
    inbox[1].1 = forged(&ceremony, 2, &twins, &points, &evaluation).0;
    assert_eq!(culprits::<_, Bls12381G2>(&ceremony, &ceremony.transcript(), &inbox), [2]);
}

fn a_holder_must_deal_its_true_share_of_every_key<C: Curve>() {
    let parameters = Parameters { purpose: Purpose::Reshare(OLD), ..set_of(3, 4, 1, 3) };
    let member = party(parameters, 1);
    let shares = held_of_set::<C>(OLD, 1, 3);
    let public_shares: Vec<u8> = shares.iter().copied().flat_map(public::<C>).collect();
    let passes = |errors: [C::Scalar; 3]| {
        let dealt: Vec<_> = shares.iter().zip(errors).map(|(share, error)| error + share).collect();
        let payload = party(parameters, 5).hand_over::<C>(&dealt, &[9; 64]).unwrap();
        let (dealing, _) = member.receive_dealing::<C>(5, Box::new(payload)).unwrap();
        member.verify_holder::<C, C>(&dealing, &public_shares).is_ok()
    };
    let (zero, one) = (C::Scalar::ZERO, C::Scalar::ONE);
    assert!(passes([zero; 3]));
    assert!(!passes([one, zero, zero]) && !passes([zero, zero, one]) && !passes([zero, one, -one]));
    assert!(party(parameters, 5).hand_over::<C>(&shares[..2], &[9; 64]).is_err());
}

fn an_update_must_leave_every_key_as_it_is<K: Curve>() {
    let points = |values: [u64; 4]| values.map(|value| public::<K>(value.into())).to_vec();
    let old = points([5, 6, 7, 8]);
    let updated = |update| refreshed::<K>(1, &slices(&old), &slices(&points(update)));
    assert_eq!(updated([0, 1, 0, 2]), Ok(points([5, 7, 7, 10])));
    assert!(updated([0, 1, 1, 2]).is_err());
}

#[test]
fn a_sealed_share_opens_only_in_its_place_and_the_seed_takes_all() {
    let shares = ShareSet([1, 2, 3].map(secret).to_vec());
    let sealed = shares.seal(&secret(9)).unwrap();
    let second = &sealed[SEALED_SHARE_SIZE..][..SEALED_SHARE_SIZE];
    assert_eq!(unseal_share(&secret(9), 2, second).unwrap().expose(), secret(2).expose());
    assert!(
        unseal_share(&secret(9), 1, second).is_err()
            && unseal_share(&secret(8), 2, second).is_err()
    );
    assert_eq!(
        ShareSet::unseal(&secret(9), &sealed).unwrap().seed().expose(),
        shares.seed().expose()
    );
    assert!(ShareSet::unseal(&secret(9), &sealed[..sealed.len() - 1]).is_err());
    for other in [[4, 2, 3], [1, 2, 4]] {
        assert_ne!(ShareSet(other.map(secret).to_vec()).seed().expose(), shares.seed().expose());
    }
    assert!(shares.share(0).is_err() && shares.share(4).is_err());
}
