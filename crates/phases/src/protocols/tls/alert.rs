//! Alerts (RFC 8446, section 6).

use std::borrow::Cow;

/// A level and a description.
pub(crate) const ALERT_LEN: usize = 2;
pub(super) const FATAL: u8 = 2;

pub(super) fn name(description: u8) -> Cow<'static, str> {
    Cow::Borrowed(match description {
        10 => "unexpected_message",
        20 => "bad_record_mac",
        40 => "handshake_failure",
        42 => "bad_certificate",
        45 => "certificate_expired",
        46 => "certificate_unknown",
        47 => "illegal_parameter",
        48 => "unknown_ca",
        50 => "decode_error",
        51 => "decrypt_error",
        70 => "protocol_version",
        71 => "insufficient_security",
        80 => "internal_error",
        112 => "unrecognized_name",
        115 => "unknown_psk_identity",
        116 => "certificate_required",
        120 => "no_application_protocol",
        other => return format!("alert {other}").into(),
    })
}
