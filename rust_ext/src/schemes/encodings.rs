//! The hashes and the text forms of Bitcoin's and Ethereum's keys and addresses.

use bech32::primitives::checksum::{Engine, PackedFe32};
use bech32::{Checksum, Fe32, Hrp, segwit};
use k256::elliptic_curve::point::AffineCoordinates;
use ripemd::Ripemd160;
use sha2::{Digest, Sha256};
use sha3::Keccak256;

use crate::curve::{Curve, Secp256k1};
use crate::{Invalid, Result};

/// BIP 380's order of the characters that a descriptor may have.
const DESCRIPTOR_CHARACTERS: &str = concat!(
    "0123456789()[],'/*abcdefgh@:$%{}",
    "IJKLMNOPQRSTUVWXYZ&+-.;<=>?!^_|~",
    "ijklmnopqrstuvwxyzABCDEFGH`#\"\\ ",
);

pub fn hash160(bytes: &[u8]) -> [u8; 20] {
    Ripemd160::digest(Sha256::digest(bytes)).into()
}

pub fn keccak256(bytes: &[u8]) -> [u8; 32] {
    Keccak256::digest(bytes).into()
}

/// x and then y, of a compressed key on secp256k1.
pub fn uncompressed_key(compressed: &[u8]) -> Result<Vec<u8>> {
    let point = Secp256k1::decode_nonzero(compressed)?.to_affine();
    Ok([point.x(), point.y()].concat())
}

pub fn to_base58(bytes: &[u8]) -> String {
    bs58::encode(bytes).into_string()
}

/// It takes quadratic time, so the caller bounds the length.
pub fn from_base58(text: &str) -> Result<Vec<u8>> {
    bs58::decode(text).into_vec().or(Err(Invalid("it has a character that Base58 lacks")))
}

/// In Bech32 for version 0, and in Bech32m for later ones (BIP 173 and BIP 350).
pub fn segwit_address(prefix: &str, version: u8, program: &[u8]) -> Result<String> {
    let refused = Invalid("there is no such address");
    let prefix = Hrp::parse(prefix).or(Err(refused))?;
    let version = Fe32::try_from(version).or(Err(refused))?;
    segwit::encode(prefix, version, program).or(Err(refused))
}

/// BIP 380's code, for the library's engine.
enum DescriptorCode {}

impl Checksum for DescriptorCode {
    type MidstateRepr = u64;
    const CHECKSUM_LENGTH: usize = 8;
    const CODE_LENGTH: usize = 32767;
    const GENERATOR_SH: [u64; 5] =
        [0xf5_dee5_1989, 0xa9_fdca_3312, 0x1b_ab10_e32d, 0x37_06b1_677a, 0x64_4d62_6ffd];
    const TARGET_RESIDUE: u64 = 1;

    // These three serve only to correct errors, which is never done here.
    type CorrectionField = bech32::Fe1024;
    const ROOT_GENERATOR: bech32::Fe1024 = <bech32::Bech32 as Checksum>::ROOT_GENERATOR;
    const ROOT_EXPONENTS: std::ops::RangeInclusive<usize> = 0..=0;
}

/// What follows the `#` of an output descriptor.
pub fn descriptor_checksum(descriptor: &str) -> Result<String> {
    let position = |character| DESCRIPTOR_CHARACTERS.find(character);
    let positions: Option<Vec<usize>> = descriptor.chars().map(position).collect();
    let positions = positions.ok_or(Invalid("no descriptor has that character"))?;
    let symbol = |value: usize| Fe32::try_from(value as u8).expect("it is below 32");

    // Each character gives its place in its row of 32, and each three give their rows.
    let mut engine = Engine::<DescriptorCode>::new();
    for three in positions.chunks(3) {
        three.iter().for_each(|position| engine.input_fe(symbol(position % 32)));
        engine.input_fe(symbol(three.iter().fold(0, |rows, position| 3 * rows + position / 32)));
    }
    engine.input_target_residue();
    let places = (0..DescriptorCode::CHECKSUM_LENGTH).rev();
    Ok(places.map(|place| symbol(engine.residue().unpack(place).into()).to_char()).collect())
}
