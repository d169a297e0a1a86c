//! Every name that the extension exports.

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::python::{
        amt::kzg::{KzgPolynomial, Powers},
        amt::player::{AmtDealing, AmtPlayer},
        amt::sharing::AmtSharing,
        benchmarks::{SampleShares, back_ends, repeat_class_power, repeat_unit},
        class_group::keys::{ClassKey, ClassSecret},
        class_group::party::ClassParty,
        convert::InvalidData,
        curves::{
            check_point, hash_to_curve, largest_scalar, multi_exp, point_size, verify_degree,
        },
        dispersal::Dispersal,
        fragments::Code,
        keygen::coin::CoinKey,
        keygen::derivation::{Evaluation, Transcript},
        keygen::party::Party,
        keygen::share_set::ShareSet,
        keygen::sharing::{Dealing, Share},
        merkle::MerkleTree,
        mpc::{Opening, Vector},
        noise::{Handshake, Stream},
        presigned::presignature::{Presignature, ResponsePart},
        presigned::presigner::Presigner,
        presigned::request::{PresignedRequest, ecdsa_to_der},
        schemes::bls::{BlsMessage, verify_bls},
        schemes::decryption::Encryptor,
        schemes::encodings::{
            descriptor_checksum, from_base58, hash160, keccak256, segwit_address, to_base58,
            uncompressed_key,
        },
        schemes::frost::{FrostSession, Nonces, verify_frost},
        schemes::shared_key::SharedKey,
        schemes::threshold_base::ThresholdBase,
        secret::{Secret, verify_signature},
        tally::Tally,
    };
}
