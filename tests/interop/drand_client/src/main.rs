//! `drand-client PORT PATH CHAIN_HASH PUBLIC_KEY COMMAND [ROUND]` reads a beacon on loopback.
//!
//! `info`, `latest` and `get ROUND` print JSON. `lock ROUND` and `unlock` take a file on standard
//! input. `unlock ROUND` tries that round's signature, in place of the one that the file names.

use std::env;
use std::error::Error;
use std::io::{self, Read};

use drand_core::beacon::RandomnessBeacon;
use drand_core::chain::ChainVerification;
use drand_core::{ChainOptions, HttpClient};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [port, path, hash, key, command, rest @ ..] = &arguments[..] else {
        return Err("give a port, a path, a chain hash, a public key and a command".into());
    };
    let url = format!("http://127.0.0.1:{}/{path}", port.parse::<u16>()?);
    let pinned = ChainVerification::new(Some(hex::decode(hash)?), Some(hex::decode(key)?));
    // It verifies each round. Without its cache, it puts a random query after each.
    let client = HttpClient::new(&url, Some(ChainOptions::new(true, false, Some(pinned))))?;
    let info = client.chain_info()?;
    let round = rest.first().map(|text| text.parse::<u64>()).transpose()?;

    match (command.as_str(), round) {
        ("info", None) => println!("{}", serde_json::to_string(&info)?),
        ("latest", None) => print(&client.latest()?),
        ("get", Some(round)) => print(&client.get(round)?),
        ("lock", Some(round)) => {
            tlock_age::encrypt(io::stdout(), io::stdin(), &info.hash(), &info.public_key(), round)?;
        }
        ("unlock", _) => {
            let mut file = Vec::new();
            io::stdin().read_to_end(&mut file)?;
            let header = tlock_age::decrypt_header(&file[..])?;
            let beacon = client.get(round.unwrap_or(header.round()))?;
            tlock_age::decrypt(io::stdout(), &file[..], &info.hash(), &beacon.signature())?;
        }
        _ => return Err("the commands are info, latest, get, lock and unlock".into()),
    }
    Ok(())
}

fn print(beacon: &RandomnessBeacon) {
    let signature = hex::encode(beacon.signature());
    let randomness = hex::encode(beacon.randomness());
    let round = beacon.round();
    println!("{}", json!({"round": round, "signature": signature, "randomness": randomness}));
}
