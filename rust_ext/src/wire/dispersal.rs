//! Dispersing a dealing's ciphertexts (section J of the rules).
//!
//! The *block* is all the ciphertexts in a row. A Merkle tree has two sibling leaves for each
//! member: its ciphertext, which is empty for the lowest members, and its fragment of the block.
//!
//! | What | Bytes |
//! |---|---|
//! | A member's *piece* | `ciphertext | fragment | path` |
//! | A *proof* of either leaf | `that leaf | the hash of the other | path` |

use super::fragments::Code;
use super::merkle::{self, NODE_SIZE, Node, Tree};
use super::received::Received;
use crate::{Result, ensure};

#[derive(Clone, Copy)]
pub enum Leaf {
    Ciphertext,
    Fragment,
}

#[derive(Clone, Copy)]
pub struct Dispersal {
    members: usize,
    /// So many fragments give the block, and so many members have no ciphertext: t + 1.
    dimension: usize,
    ciphertext_size: usize,
    code: Code,
}

impl Dispersal {
    pub fn new(members: usize, dimension: usize, ciphertext_size: usize) -> Result<Self> {
        ensure(dimension < members && ciphertext_size > 0, "there is nothing to disperse")?;
        let code = Code::new(dimension, (members - dimension) * ciphertext_size)?;
        Ok(Self { members, dimension, ciphertext_size, code })
    }

    pub fn piece_size(&self, member: usize) -> usize {
        self.leaf_size(Leaf::Ciphertext, member) + self.code.fragment_size() + self.path_size()
    }

    pub fn proof_size(&self, leaf: Leaf, member: usize) -> usize {
        self.leaf_size(leaf, member) + NODE_SIZE + self.path_size()
    }

    /// The root, and the piece of each member in turn (rule J.1).
    pub fn disperse(&self, block: &[u8]) -> Result<(Node, Vec<Vec<u8>>)> {
        let size = (self.members - self.dimension) * self.ciphertext_size;
        ensure(block.len() == size, "the block has the wrong length")?;
        let members: Vec<usize> = (1..=self.members).collect();
        let none = std::iter::repeat_n(&[][..], self.dimension);
        let ciphertexts = none.chain(block.chunks(self.ciphertext_size));
        let leaves: Vec<_> = ciphertexts.zip(self.code.encode(block, &members)).collect();
        let pairs: Vec<_> = leaves.iter().map(|(own, fragment)| pair(own, fragment)).collect();
        let tree = Tree::new(&pairs);
        let piece = |(position, (ciphertext, fragment)): (usize, &(&[u8], Vec<u8>))| {
            [ciphertext, &fragment[..], &tree.path(position)].concat()
        };
        Ok((tree.root(), leaves.iter().enumerate().map(piece).collect()))
    }

    /// Succeed only if this is the member's piece under the root (rule J.2).
    pub fn check_piece(&self, root: &Node, (member, piece): Received) -> Result<()> {
        let [ciphertext, fragment, path] = self.split((member, piece))?;
        let reached = merkle::climb(pair(ciphertext, fragment), member - 1, path);
        ensure(reached == *root, "the piece is not under the root")
    }

    /// The ciphertext in a piece, which this does not check.
    pub fn ciphertext<'a>(&self, piece: Received<'a>) -> Result<&'a [u8]> {
        let [ciphertext, _, _] = self.split(piece)?;
        Ok(ciphertext)
    }

    /// What shows one leaf of a piece to another member.
    pub fn prove(&self, leaf: Leaf, piece: Received) -> Result<Vec<u8>> {
        let [ciphertext, fragment, path] = self.split(piece)?;
        Ok(match leaf {
            Leaf::Ciphertext => [ciphertext, &merkle::leaf(fragment), path].concat(),
            Leaf::Fragment => [fragment, &merkle::leaf(ciphertext), path].concat(),
        })
    }

    /// The leaf in a proof, if it is that member's under the root.
    pub fn verify<'a>(
        &self,
        leaf: Leaf,
        root: &Node,
        (member, proof): Received<'a>,
    ) -> Result<&'a [u8]> {
        self.check_member(member)?;
        ensure(proof.len() == self.proof_size(leaf, member), "its path has the wrong length")?;
        let (shown, path) = proof.split_at(self.leaf_size(leaf, member));
        let position = 2 * (member - 1) + leaf as usize;
        let reached = merkle::climb(merkle::leaf(shown), position, path);
        ensure(reached == *root, "its path does not lead to the dealer's root")?;
        Ok(shown)
    }

    /// A member's piece, from t + 1 verified proofs of fragments (rule J.5). It is None if the root
    /// is not that of any block, and then it is None from any others too.
    pub fn rebuild(
        &self,
        root: &Node,
        proofs: &[Received],
        member: usize,
    ) -> Result<Option<Vec<u8>>> {
        self.check_member(member)?;
        let mut fragments = Vec::with_capacity(proofs.len());
        for &(sender, proof) in proofs {
            self.check_member(sender)?;
            let size = self.proof_size(Leaf::Fragment, sender);
            ensure(proof.len() == size, "its path has the wrong length")?;
            fragments.push((sender, &proof[..self.code.fragment_size()]));
        }
        let (rebuilt, mut pieces) = self.disperse(&self.code.combine(&fragments)?)?;
        Ok((rebuilt == *root).then(|| pieces.swap_remove(member - 1)))
    }

    fn split<'a>(&self, (member, piece): Received<'a>) -> Result<[&'a [u8]; 3]> {
        self.check_member(member)?;
        ensure(piece.len() == self.piece_size(member), "the piece has the wrong length")?;
        let (ciphertext, rest) = piece.split_at(self.leaf_size(Leaf::Ciphertext, member));
        let (fragment, path) = rest.split_at(self.code.fragment_size());
        Ok([ciphertext, fragment, path])
    }

    fn check_member(&self, member: usize) -> Result<()> {
        ensure((1..=self.members).contains(&member), "there is no such member")
    }

    fn leaf_size(&self, leaf: Leaf, member: usize) -> usize {
        match leaf {
            Leaf::Ciphertext if member <= self.dimension => 0,
            Leaf::Ciphertext => self.ciphertext_size,
            Leaf::Fragment => self.code.fragment_size(),
        }
    }

    fn path_size(&self) -> usize {
        merkle::path_size(self.members)
    }
}

/// The node above a member's two leaves.
fn pair(ciphertext: &[u8], fragment: &[u8]) -> Node {
    merkle::parent(&merkle::leaf(ciphertext), &merkle::leaf(fragment))
}
