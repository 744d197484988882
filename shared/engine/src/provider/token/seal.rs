//! Keeping a token in the table, which more people and functions can read than may call the provider.

use ring::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    digest::{SHA256, digest},
};
use sika_core::{Secret, SourceName, json, wire::Request};

/// Made from the request that fetches a token, so only a holder of the same credentials can find it or open it.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Seal([u8; 32]);

impl Seal {
    pub fn of(request: &Request) -> Self {
        let whole = json::to_string(&(&request.url, &request.headers, &request.body));
        Self(digest(&SHA256, whole.as_bytes()).as_ref().try_into().expect("SHA-256 gives 32 bytes"))
    }

    /// The name under which the token is kept. Sources with the same credentials have the same, and share a token.
    pub fn name(&self) -> SourceName {
        hex::encode(&digest(&SHA256, &self.0).as_ref()[..16]).parse().expect("32 hex digits are a valid name")
    }

    fn key(&self) -> LessSafeKey {
        LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &self.0).expect("the cipher takes 32 bytes"))
    }

    /// `token`, encrypted. `random` must be new each time.
    pub fn close(&self, token: &Secret, random: [u64; 2]) -> String {
        let nonce = &random.map(u64::to_le_bytes).concat()[..NONCE_LEN];
        let mut bytes = token.expose().as_bytes().to_vec();
        Nonce::try_assume_unique_for_key(nonce)
            .and_then(|nonce| self.key().seal_in_place_append_tag(nonce, Aad::empty(), &mut bytes))
            .expect("the nonce has its length, and a token is far shorter than the cipher's limit");
        hex::encode([nonce, &bytes].concat())
    }

    pub fn open(&self, sealed: &str) -> Option<Secret> {
        let mut bytes = hex::decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_at_mut_checked(NONCE_LEN)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        Secret::new(str::from_utf8(self.key().open_in_place(nonce, Aad::empty(), rest).ok()?).ok()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seal(secret: &str) -> Seal {
        Seal::of(&Request::get("https://provider.test/token".parse().unwrap()).post(secret.into()))
    }

    #[test]
    fn only_the_same_credentials_find_and_open_a_token() {
        let sealed = seal("ours").close(&Secret::new("t0ken").unwrap(), [1, 2]);
        assert_eq!(seal("ours").open(&sealed).unwrap().expose(), "t0ken");
        assert!(!sealed.contains(&hex::encode("t0ken")));
        assert!(seal("theirs").open(&sealed).is_none() && seal("ours").open("00").is_none());
        assert_ne!(seal("ours").name(), seal("theirs").name());
    }
}
