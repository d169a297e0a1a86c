use adkg_native::wire::dispersal::{Dispersal, Leaf};
use adkg_native::wire::fragments::Code;
use adkg_native::wire::merkle::{self, Node, Tree};

use crate::fixtures::ceremony::{Inbox, received};
use crate::support::subsets;

const SIZE: usize = 20;

fn block(n: usize, dimension: usize) -> Vec<u8> {
    (0..(n - dimension) * SIZE).map(|i| 255 - i as u8).collect()
}

fn fragment_proofs(dispersal: &Dispersal, pieces: &[Vec<u8>]) -> Inbox {
    let prove =
        |(j, piece): (usize, &Vec<u8>)| (j, dispersal.prove(Leaf::Fragment, (j, piece)).unwrap());
    (1..).zip(pieces).map(prove).collect()
}

/// The members' pieces under one root, whatever their leaves are.
fn under_one_root(leaves: &[[Vec<u8>; 2]]) -> (Node, Vec<Vec<u8>>) {
    let pair = |[a, b]: &[Vec<u8>; 2]| merkle::parent(&merkle::leaf(a), &merkle::leaf(b));
    let tree = Tree::new(&leaves.iter().map(pair).collect::<Vec<_>>());
    let piece = |(i, both): (usize, &[Vec<u8>; 2])| [both.concat(), tree.path(i)].concat();
    (tree.root(), leaves.iter().enumerate().map(piece).collect())
}

#[test]
fn any_t_plus_one_fragments_give_every_piece() {
    for (n, dimension) in [(4, 2), (5, 2), (7, 3), (8, 3), (9, 3)] {
        let dispersal = Dispersal::new(n, dimension, SIZE).unwrap();
        let block = block(n, dimension);
        let (root, pieces) = dispersal.disperse(&block).unwrap();
        let own =
            |(j, piece): (usize, &Vec<u8>)| dispersal.ciphertext((j, piece)).unwrap().to_vec();
        assert_eq!((1..).zip(&pieces).flat_map(own).collect::<Vec<_>>(), block);
        let proofs = fragment_proofs(&dispersal, &pieces);
        for (some, j) in subsets(&received(&proofs), dimension).into_iter().zip((1..=n).cycle()) {
            assert_eq!(dispersal.rebuild(&root, &some, j), Ok(Some(pieces[j - 1].clone())));
            assert!(dispersal.rebuild(&root, &some[1..], j).is_err());
        }
    }
}

#[test]
fn one_wrong_leaf_is_found_from_any_fragments() {
    let (n, dimension) = (6, 2);
    let dispersal = Dispersal::new(n, dimension, SIZE).unwrap();
    let block = block(n, dimension);
    let fragments = Code::new(dimension, block.len()).unwrap().encode(&block, &[1, 2, 3, 4, 5, 6]);
    let ciphertexts = [&[][..]; 2].into_iter().chain(block.chunks(SIZE));
    let honest: Vec<_> = ciphertexts.zip(fragments).map(|(c, f)| [c.to_vec(), f]).collect();
    assert_eq!(under_one_root(&honest), dispersal.disperse(&block).unwrap());

    // Byte 7 of a symbol has bits that no block sets, and the highest make it wrap around.
    for (member, leaf, byte, flip) in [(6, 0, 0, 1), (1, 1, 0, 1), (6, 1, 7, 1), (2, 1, 7, 128)] {
        let mut leaves = honest.clone();
        leaves[member - 1][leaf][byte] ^= flip;
        let (root, pieces) = under_one_root(&leaves);
        let proofs = fragment_proofs(&dispersal, &pieces);
        for some in subsets(&received(&proofs), dimension) {
            assert!(some.iter().all(|p| dispersal.verify(Leaf::Fragment, &root, *p).is_ok()));
            assert_eq!(dispersal.rebuild(&root, &some, 3), Ok(None));
        }
    }
}

#[test]
fn a_piece_or_a_proof_serves_only_its_own_member_and_leaf() {
    // Here a ciphertext is as long as a fragment, so no length tells them apart.
    let dispersal = Dispersal::new(5, 3, 8).unwrap();
    let (root, pieces) = dispersal.disperse(b"sixteen bytes...").unwrap();
    let proof = |leaf| dispersal.prove(leaf, (4, &pieces[3])).unwrap();
    for member in 0..=6 {
        assert_eq!(dispersal.check_piece(&root, (member, &pieces[3])).is_ok(), member == 4);
        for leaf in [Leaf::Ciphertext, Leaf::Fragment] {
            assert_eq!(dispersal.verify(leaf, &root, (member, &proof(leaf))).is_ok(), member == 4);
        }
    }
    assert!(dispersal.verify(Leaf::Ciphertext, &root, (4, &proof(Leaf::Fragment))).is_err());
}

#[test]
fn the_largest_code_gives_its_payload_back() {
    let payload = vec![255; 7 * 342 + 1];
    let code = Code::new(342, payload.len()).unwrap();
    let members = Vec::from_iter(683..=1024);
    let fragments: Inbox = members.iter().copied().zip(code.encode(&payload, &members)).collect();
    assert_eq!(code.combine(&received(&fragments)), Ok(payload));
}
