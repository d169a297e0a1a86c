//! A Merkle tree over SHA-256. Its reader knows its depth, and a leaf's position.

use sha2::{Digest, Sha256};

pub const NODE_SIZE: usize = 32;
pub type Node = [u8; NODE_SIZE];

/// The first byte of what is hashed, so that no leaf can pass for an inner node.
const LEAF: u8 = 0;
const INNER: u8 = 1;

pub fn leaf(bytes: &[u8]) -> Node {
    Sha256::new().chain_update([LEAF]).chain_update(bytes).finalize().into()
}

pub fn parent(left: &Node, right: &Node) -> Node {
    Sha256::new().chain_update([INNER]).chain_update(left).chain_update(right).finalize().into()
}

/// The bytes of a path in a tree over so many nodes.
pub fn path_size(count: usize) -> usize {
    count.next_power_of_two().ilog2() as usize * NODE_SIZE
}

/// The root to which a path leads from the node at `position`, which counts from 0.
pub fn climb(mut node: Node, position: usize, path: &[u8]) -> Node {
    for (height, sibling) in path.as_chunks().0.iter().enumerate() {
        let is_left = (position >> height).is_multiple_of(2);
        node = if is_left { parent(&node, sibling) } else { parent(sibling, &node) };
    }
    node
}

pub struct Tree {
    /// The root is at 1, and the children of i are at 2i and 2i + 1.
    nodes: Vec<Node>,
}

impl Tree {
    /// Nodes of zeros fill the lowest level up to a power of two.
    pub fn new(lowest: &[Node]) -> Self {
        let width = lowest.len().next_power_of_two();
        let mut nodes = vec![Node::default(); 2 * width];
        nodes[width..][..lowest.len()].copy_from_slice(lowest);
        for i in (1..width).rev() {
            nodes[i] = parent(&nodes[2 * i], &nodes[2 * i + 1]);
        }
        Self { nodes }
    }

    pub fn root(&self) -> Node {
        self.nodes[1]
    }

    /// The siblings on the way up from a node of the lowest level.
    pub fn path(&self, position: usize) -> Vec<u8> {
        let mut path = Vec::new();
        let mut i = self.nodes.len() / 2 + position;
        while i > 1 {
            path.extend(self.nodes[i ^ 1]);
            i /= 2;
        }
        path
    }
}
