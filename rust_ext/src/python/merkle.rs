//! The Merkle tree over the keys of a set.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::wire::merkle::{self, Node, Tree};

#[pyclass(frozen, module = "adkg.crypto")]
pub struct MerkleTree {
    tree: Tree,
    leaves: usize,
}

#[pymethods]
impl MerkleTree {
    #[new]
    fn new(py: Python<'_>, leaves: Vec<PyBackedBytes>) -> Self {
        py.detach(|| {
            let lowest: Vec<_> = leaves.iter().map(|leaf| merkle::leaf(leaf)).collect();
            Self { tree: Tree::new(&lowest), leaves: leaves.len() }
        })
    }

    #[getter]
    fn root(&self) -> Node {
        self.tree.root()
    }

    fn path(&self, position: usize) -> crate::Result<Vec<u8>> {
        crate::ensure(position < self.leaves, "there is no such leaf")?;
        Ok(self.tree.path(position))
    }

    #[staticmethod]
    fn path_size(leaves: u32) -> usize {
        merkle::path_size(leaves as usize)
    }

    #[staticmethod]
    fn root_above(leaf: &[u8], position: usize, path: &[u8]) -> crate::Result<Node> {
        crate::ensure(path.len() <= merkle::path_size(u32::MAX as usize), "the path is too long")?;
        Ok(merkle::climb(merkle::leaf(leaf), position, path))
    }
}
