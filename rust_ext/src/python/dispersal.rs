//! `Dispersal`: a dealing's ciphertexts, in pieces under a Merkle root.

use pyo3::prelude::*;

use super::convert::{Messages, received};
use crate::Result;
use crate::wire::dispersal::{self, Leaf};
use crate::wire::merkle::Node;
use crate::wire::received::find_bad;

#[pyclass(frozen, module = "adkg.crypto")]
pub struct Dispersal(dispersal::Dispersal);

#[pymethods]
impl Dispersal {
    #[new]
    fn new(members: u16, dimension: u16, ciphertext_size: u32) -> Result<Self> {
        dispersal::Dispersal::new(members.into(), dimension.into(), ciphertext_size as usize)
            .map(Self)
    }

    fn piece_size(&self, member: usize) -> usize {
        self.0.piece_size(member)
    }

    fn disperse(&self, py: Python<'_>, block: &[u8]) -> Result<(Node, Vec<Vec<u8>>)> {
        py.detach(|| self.0.disperse(block))
    }

    fn check_piece(&self, root: Node, member: usize, piece: &[u8]) -> Result<()> {
        self.0.check_piece(&root, (member, piece))
    }

    fn ciphertext<'a>(&self, member: usize, piece: &'a [u8]) -> Result<&'a [u8]> {
        self.0.ciphertext((member, piece))
    }

    fn prove_ciphertext(&self, member: usize, piece: &[u8]) -> Result<Vec<u8>> {
        self.0.prove(Leaf::Ciphertext, (member, piece))
    }

    fn prove_fragment(&self, member: usize, piece: &[u8]) -> Result<Vec<u8>> {
        self.0.prove(Leaf::Fragment, (member, piece))
    }

    fn verify_ciphertext<'a>(
        &self,
        root: Node,
        member: usize,
        proof: &'a [u8],
    ) -> Result<&'a [u8]> {
        self.0.verify(Leaf::Ciphertext, &root, (member, proof))
    }

    fn find_bad_fragments(&self, root: Node, proofs: Messages) -> Vec<usize> {
        find_bad(&received(&proofs), |proof| self.0.verify(Leaf::Fragment, &root, proof).map(drop))
    }

    fn rebuild(
        &self,
        py: Python<'_>,
        root: Node,
        proofs: Messages,
        member: usize,
    ) -> Result<Option<Vec<u8>>> {
        py.detach(|| self.0.rebuild(&root, &received(&proofs), member))
    }
}
