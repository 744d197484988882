//! The countries in which the simulated pawaPay takes deposits.

use crate::start::is_digits;

pub(super) struct Market {
    pub country: &'static str,
    calling_code: &'static str,
    pub currencies: &'static [&'static str],
    /// Its networks. Every number is predicted to be on the first.
    pub providers: &'static [&'static str],
}

const fn market(
    country: &'static str,
    calling_code: &'static str,
    currencies: &'static [&'static str],
    providers: &'static [&'static str],
) -> Market {
    Market { country, calling_code, currencies, providers }
}

pub(super) const MARKETS: &[Market] = &[
    market("BEN", "229", &["XOF"], &["MTN_MOMO_BEN", "MOOV_BEN"]),
    market("BFA", "226", &["XOF"], &["MOOV_BFA", "ORANGE_BFA"]),
    market("CIV", "225", &["XOF"], &["MTN_MOMO_CIV", "ORANGE_CIV", "WAVE_CIV"]),
    market("CMR", "237", &["XAF"], &["MTN_MOMO_CMR", "ORANGE_CMR"]),
    market("COD", "243", &["CDF", "USD"], &["VODACOM_MPESA_COD", "AIRTEL_COD", "ORANGE_COD"]),
    market("COG", "242", &["XAF"], &["MTN_MOMO_COG", "AIRTEL_COG"]),
    market("GAB", "241", &["XAF"], &["AIRTEL_GAB"]),
    market("GHA", "233", &["GHS"], &["MTN_MOMO_GHA", "AIRTELTIGO_GHA", "VODAFONE_GHA"]),
    market("KEN", "254", &["KES"], &["MPESA_KEN"]),
    market("MOZ", "258", &["MZN"], &["VODACOM_MOZ", "MOVITEL_MOZ"]),
    market("MWI", "265", &["MWK"], &["AIRTEL_MWI", "TNM_MWI"]),
    market("NGA", "234", &["NGN"], &["MTN_MOMO_NGA", "AIRTEL_NGA"]),
    market("RWA", "250", &["RWF"], &["MTN_MOMO_RWA", "AIRTEL_RWA"]),
    market("SEN", "221", &["XOF"], &["WAVE_SEN", "ORANGE_SEN", "FREE_SEN"]),
    market("SLE", "232", &["SLE"], &["ORANGE_SLE"]),
    market("TZA", "255", &["TZS"], &["VODACOM_TZA", "AIRTEL_TZA", "TIGO_TZA", "HALOTEL_TZA"]),
    market("UGA", "256", &["UGX"], &["MTN_MOMO_UGA", "AIRTEL_OAPI_UGA"]),
    market("ZMB", "260", &["ZMW"], &["MTN_MOMO_ZMB", "AIRTEL_OAPI_ZMB", "ZAMTEL_ZMB"]),
];

impl Market {
    pub fn has_number(&self, phone: &str) -> bool {
        phone.strip_prefix(self.calling_code).is_some_and(|national| is_digits(national, 8..=10))
    }
}
