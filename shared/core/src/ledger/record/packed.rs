//! A record's JSON, deflated. DynamoDB charges for each kilobyte written, and this brings most records under one.

use std::{cell::RefCell, io};

use flate2::{Compress, Compression, Decompress, FlushCompress, Status, bufread::ZlibDecoder};

/// The words that records share, the most common last. It is part of format 2: one changed byte would garble the table.
const DICTIONARY: &[u8] = include_bytes!("packed.dictionary");
/// 16 KiB, which reaches back over the dictionary and a dozen events.
const WINDOW_BITS: u8 = 14;

thread_local! {
    /// A new stream for each record would take a fifth of the processor's time, mostly to fault its memory in.
    static DEFLATE: RefCell<Compress> =
        RefCell::new(Compress::new_with_window_bits(Compression::default(), false, WINDOW_BITS));
}

/// `json` as raw deflate, with the dictionary.
pub fn pack(json: &str) -> Vec<u8> {
    // Deflate makes nothing longer by more than this.
    let mut packed = Vec::with_capacity(json.len() + json.len() / 8 + 64);
    let status = DEFLATE.with_borrow_mut(|deflate| {
        deflate.reset();
        deflate.set_dictionary(DICTIONARY)?;
        deflate.compress_vec(json.as_bytes(), &mut packed, FlushCompress::Finish)
    });
    assert!(matches!(status, Ok(Status::StreamEnd)), "deflating from memory cannot fail");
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
