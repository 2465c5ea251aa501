//! Who may talk to the server: only the page that it served, holding the token of this launch.

use std::fmt;

use axum::http::{HeaderMap, HeaderName, header};

use super::failure::{Kind, Result};

/// The page runs its own scripts only, loads nothing from elsewhere, and cannot be framed. The text editor makes
/// style elements, and pictures are exported through blobs.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src 'self' blob: data:; font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'";

/// Every response has these.
pub const HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

/// 128 random bits.
pub struct Token(String);

impl Token {
    pub fn new() -> std::io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
        Ok(Self(format!("{:032x}", u128::from_le_bytes(bytes))))
    }

    /// Takes as long wherever the first wrong byte is.
    pub fn is(&self, given: &str) -> bool {
        let difference = given.bytes().zip(self.0.bytes()).fold(0, |all, (one, other)| all | (one ^ other));
        difference == 0 && given.len() == self.0.len()
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<()> {
        let given = text(headers, header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
        if given.is_some_and(|given| self.is(given)) {
            return Ok(());
        }
        Err(Kind::Forbidden
            .because("the token is missing or old: open the address that `netfold studio` printed"))
    }
}

impl fmt::Display for Token {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Refuses a name that another site could have pointed here, and a request that another page makes. The port is
/// left open, for a tunnel.
pub fn check_site(headers: &HeaderMap) -> Result<()> {
    let host = text(headers, header::HOST).unwrap_or_default();
    let name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    if !matches!(name, "127.0.0.1" | "localhost") {
        return Err(Kind::Forbidden.because("the studio answers only as 127.0.0.1 or localhost"));
    }
    match text(headers, header::ORIGIN) {
        Some(origin) if origin.strip_prefix("http://") != Some(host) => {
            Err(Kind::Forbidden.because("the studio answers only its own page"))
        }
        _ => Ok(()),
    }
}
