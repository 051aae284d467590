//! Who may use the server.
//!
//! With an API key, whoever sends it. Without one the server is on loopback, where the danger is a
//! web page in the user's browser: it can reach loopback under a name of its own, so the `Host` must
//! be a local one.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use subtle::ConstantTimeEq;

use crate::error::ApiError;

pub(crate) fn check(api_key: Option<&str>, headers: &HeaderMap) -> Result<(), ApiError> {
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let Some(key) = api_key else {
        if !headers.contains_key(header::HOST) || text("host").is_some_and(is_local) {
            return Ok(());
        }
        let message =
            "without an API key the server answers only as localhost or a loopback address";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    };
    let bearer = text("authorization").and_then(|value| value.split_once(' '));
    let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|b| b.1);
    let matches = |sent: &str| sent.trim().as_bytes().ct_eq(key.trim().as_bytes()).into();
    if bearer.into_iter().chain(text("x-api-key")).any(matches) {
        return Ok(());
    }
    let message = "the API key is missing or wrong; send it as a bearer token or in x-api-key";
    Err(ApiError::new(StatusCode::UNAUTHORIZED, message).with_code("invalid_api_key"))
}

fn is_local(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
        authority.host().eq_ignore_ascii_case("localhost") || address.is_ok_and(|a| a.is_loopback())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_key_or_a_local_name_gets_in() {
        for (key, name, value, status) in [
            (None, "host", "localhost:8000", 200),
            (None, "host", "127.0.0.1", 200),
            (None, "host", "[::1]:8000", 200),
            (None, "host", "localhost.example", 403),
            (Some("k"), "authorization", "Bearer k", 200),
            (Some("k"), "x-api-key", "k", 200),
            (Some("k"), "authorization", "Bearer kk", 401),
            (Some("k"), "authorization", "k", 401),
            (Some("k"), "host", "localhost", 401),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            let got = check(key, &headers).map_or_else(|error| error.status.as_u16(), |()| 200);
            assert_eq!(got, status, "{name}: {value}");
        }
    }
}
