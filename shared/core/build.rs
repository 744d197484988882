//! Writes the table of numbering plans that `src/phone.rs` includes.
//!
//! The library's whole data takes nearly 5 MB of memory once it is unpacked, so only these few facts are kept of it.

use std::{env, error::Error, fmt::Write, fs, path::Path};

use rlibphonenumber::{
    PHONE_NUMBER_UTIL as LIBRARY, PhoneNumber, PhoneNumberFormat::National, PhoneNumberType::Mobile,
};

fn main() -> Result<(), Box<dyn Error>> {
    let mut regions: Vec<_> = LIBRARY.get_supported_regions().collect();
    regions.sort_by_key(ToString::to_string);
    let mut table = String::from("[\n");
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
    fs::write(Path::new(&env::var("OUT_DIR")?).join("plans.rs"), table + "]")?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
