//! The hashes and the text forms of Bitcoin's and Ethereum's keys and addresses.

use pyo3::prelude::*;

use crate::Result;
use crate::schemes::encodings;

#[pyfunction]
pub fn hash160(data: &[u8]) -> [u8; 20] {
    encodings::hash160(data)
}

#[pyfunction]
pub fn keccak256(data: &[u8]) -> [u8; 32] {
    encodings::keccak256(data)
}

#[pyfunction]
pub fn uncompressed_key(compressed: &[u8]) -> Result<Vec<u8>> {
    encodings::uncompressed_key(compressed)
}

#[pyfunction]
pub fn to_base58(data: &[u8]) -> String {
    encodings::to_base58(data)
}

#[pyfunction]
pub fn from_base58(text: &str) -> Result<Vec<u8>> {
    encodings::from_base58(text)
}

#[pyfunction]
pub fn segwit_address(prefix: &str, version: u8, program: &[u8]) -> Result<String> {
    encodings::segwit_address(prefix, version, program)
}

#[pyfunction]
pub fn descriptor_checksum(descriptor: &str) -> Result<String> {
    encodings::descriptor_checksum(descriptor)
}
