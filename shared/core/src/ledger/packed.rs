//! A record's JSON, deflated. DynamoDB charges for each kilobyte written, and this brings most records under one.

use std::io::{self, Read};

use flate2::{
    Compress, Compression, Decompress,
    bufread::{ZlibDecoder, ZlibEncoder},
};

/// The words that records share, the most common last. It is part of format 2: one changed byte would garble the table.
const DICTIONARY: &[u8] = include_bytes!("packed.dictionary");
/// 16 KiB, which reaches back over the dictionary and a dozen events.
const WINDOW_BITS: u8 = 14;

/// `json` as raw deflate, with the dictionary.
pub fn pack(json: &str) -> Vec<u8> {
    let mut deflate = Compress::new_with_window_bits(Compression::default(), false, WINDOW_BITS);
    deflate.set_dictionary(DICTIONARY).expect("a new stream takes a dictionary");
    let mut packed = Vec::with_capacity(1024);
    ZlibEncoder::new_with_compress(json.as_bytes(), deflate)
        .read_to_end(&mut packed)
        .expect("deflating from memory cannot fail");
    packed
}

/// The text that [`pack`] was given.
pub fn unpack(packed: &[u8]) -> io::Result<String> {
    let mut inflate = Decompress::new(false);
    inflate.set_dictionary(DICTIONARY)?;
    io::read_to_string(ZlibDecoder::new_with_decompress(packed, inflate))
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn the_dictionary_never_changes() {
        assert_eq!(hex::encode(&Sha256::digest(DICTIONARY)[..8]), "956c092107433584");
    }

    #[test]
    fn any_text_comes_back_and_half_of_one_is_an_error() {
        let long: String = (0..60_000).map(|number| format!("{number}✓")).collect();
        for text in [r#"{"mode":"live"}"#, &long] {
            let packed = pack(text);
            assert_eq!(unpack(&packed).unwrap(), text);
            assert!(unpack(&packed[..packed.len() / 2]).is_err());
        }
    }
}
