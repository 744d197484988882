//! Writes the table of numbering plans that `src/phone.rs` includes: `cargo run -p sika-core --example phone_plans`.
//!
//! The library's whole data takes nearly 5 MB of memory once it is unpacked, so only these few facts are kept of it.

use std::{error::Error, fmt::Write, fs};

use rlibphonenumber::{
    PHONE_NUMBER_UTIL as LIBRARY, PhoneNumber, PhoneNumberFormat::National, PhoneNumberType::Mobile,
};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/phone_plans.in");
const HEADING: &str =
    "// Made by examples/phone_plans.rs from the data of Google's libphonenumber (Apache-2.0).";

fn main() -> Result<(), Box<dyn Error>> {
    Ok(fs::write(PATH, table()?)?)
}

fn table() -> Result<String, Box<dyn Error>> {
    let mut regions: Vec<_> = LIBRARY.get_supported_regions().collect();
    regions.sort_by_key(ToString::to_string);
    let mut table = format!("{HEADING}\n[\n");
    for region in regions {
        let Ok(example) = LIBRARY.get_example_number_for_type_and_region(region, Mobile) else { continue };
        let code = example.country_code;
        let is_mobile_length = |length: &u32| {
            let number = PhoneNumber {
                country_code: code,
                national_number: 10_u64.pow(length - 1),
                ..Default::default()
            };
            LIBRARY.is_possible_number_for_type(&number, Mobile)
        };
        let lengths: Vec<u32> = (7..=12).filter(is_mobile_length).collect();
        let zero = if example.get_national_significant_number().starts_with('0') {
            "Kept"
        } else if example.format_as(National).trim_start_matches('(').starts_with('0') {
            "Dropped"
        } else {
            "Unused"
        };
        writeln!(
            table,
            r#"Plan {{ country: "{region}", code: "{code}", lengths: &{lengths:?}, zero: Zero::{zero} }},"#
        )?;
    }
    Ok(table + "]\n")
}

#[test]
fn the_table_is_what_the_library_says() {
    let is_current = fs::read_to_string(PATH).unwrap() == table().unwrap();
    assert!(is_current, "run `cargo run -p sika-core --example phone_plans`");
}
