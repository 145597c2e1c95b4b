//! What to change for each finding, by the names that firmware's libraries give it.

use serde::Serialize;
use wiretoll_phases::{Connection, Security, TransportKind};

use super::finding::Finding;
use super::likeness::is_mqtt;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Setting {
    pub software: &'static str,
    pub setting: &'static str,
}

/// The kind of connection that a finding is about, where the settings depend on that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Any,
    Mqtt,
    Tcp,
    Dtls,
}

impl Subject {
    pub fn of(connection: &Connection) -> Self {
        if is_mqtt(connection) {
            Self::Mqtt
        } else if connection.transport == TransportKind::Tcp {
            Self::Tcp
        } else if connection.security == Security::Dtls {
            Self::Dtls
        } else {
            Self::Any
        }
    }
}

const MBED: &str = "Mbed TLS";
const ESP: &str = "ESP-IDF";
const ZEPHYR: &str = "Zephyr";
/// Zephyr with Nordic's libraries for the nRF91's modem.
const NORDIC: &str = "nRF Connect SDK";

/// Each is a software and its setting.
type List = &'static [(&'static str, &'static str)];

const TRUST: List = &[
    (MBED, "mbedtls_ssl_conf_ca_chain(), mbedtls_ssl_set_hostname(), mbedtls_ssl_conf_own_cert()"),
    (ESP, "crt_bundle_attach = esp_crt_bundle_attach"),
    (ZEPHYR, "the socket options TLS_SEC_TAG_LIST and TLS_HOSTNAME"),
];
const SUITES: List = &[
    (MBED, "mbedtls_ssl_conf_ciphersuites()"),
    (ZEPHYR, "the socket option TLS_CIPHERSUITE_LIST"),
];
const SUITES_OR_KEY: List = &[
    (MBED, "mbedtls_ssl_conf_ciphersuites(), mbedtls_ssl_conf_psk()"),
    (ZEPHYR, "the socket options TLS_CIPHERSUITE_LIST and TLS_SEC_TAG_LIST"),
];
const BACK_OFF: List = &[
    (ESP, "network.reconnect_timeout_ms, in the MQTT client's configuration"),
    (ZEPHYR, "the wait before your next connect(); CONFIG_NET_TCP_RETRY_COUNT for each"),
];
const CONNECTION_ID: List = &[
    (MBED, "MBEDTLS_SSL_DTLS_CONNECTION_ID, and mbedtls_ssl_set_cid()"),
    (ZEPHYR, "CONFIG_MBEDTLS_SSL_DTLS_CONNECTION_ID, and the socket option TLS_DTLS_CID"),
];
const MQTT_PINGS: List = &[
    (ESP, "session.keepalive, in the MQTT client's configuration"),
    (ZEPHYR, "CONFIG_MQTT_KEEPALIVE"),
];
const TCP_PINGS: List =
    &[(ESP, "the socket option TCP_KEEPIDLE"), (ZEPHYR, "the socket option TCP_KEEPIDLE")];
const NO_DELAY: List =
    &[(ESP, "the socket option TCP_NODELAY"), (ZEPHYR, "the socket option TCP_NODELAY")];
const RAI: List = &[(NORDIC, "CONFIG_LTE_RAI_REQ, and the socket option SO_RAI with RAI_NO_DATA")];

/// Empty where the change is the server's, or lies in the application's own code.
pub fn of(finding: &Finding) -> Vec<Setting> {
    let cause = finding.cause.unwrap_or_default();
    let list: List = match (finding.id, cause, finding.subject) {
        ("failed-connections", "certificate" | "broken-off", _) => TRUST,
        ("failed-connections", "alert", _) => SUITES_OR_KEY,
        ("failed-connections", "lookup", _) => {
            &[(ESP, "esp_netif_set_dns_info()"), (ZEPHYR, "CONFIG_DNS_SERVER1")]
        }
        ("failed-connections", "mqtt", _) => &[
            (ESP, "credentials.username and credentials.authentication.password"),
            (ZEPHYR, "client_id, user_name and password in struct mqtt_client"),
        ],
        ("failed-connections", ..) => BACK_OFF,
        ("nat-timeout" | "keep-alives" | "connection-id", _, Subject::Dtls) => CONNECTION_ID,
        ("nat-timeout" | "keep-alives", _, Subject::Mqtt) => MQTT_PINGS,
        ("nat-timeout" | "keep-alives", _, Subject::Tcp) => TCP_PINGS,
        ("retransmissions", "dtls", _) => &[
            (MBED, "mbedtls_ssl_conf_handshake_timeout()"),
            (ZEPHYR, "the socket option TLS_DTLS_HANDSHAKE_TIMEOUT_MIN"),
        ],
        ("retransmissions", "coap", _) => &[(ZEPHYR, "CONFIG_COAP_INIT_ACK_TIMEOUT_MS")],
        ("retransmissions", "tcp", _) => &[
            (ESP, "CONFIG_LWIP_TCP_RTO_TIME"),
            (ZEPHYR, "CONFIG_NET_TCP_INIT_RETRANSMISSION_TIMEOUT"),
        ],
        ("stalled-writes", ..) => NO_DELAY,
        ("sleep-floor", ..) => &[
            (ESP, "CONFIG_PM_ENABLE and CONFIG_FREERTOS_USE_TICKLESS_IDLE"),
            (ZEPHYR, "CONFIG_SERIAL=n, CONFIG_PM_DEVICE and CONFIG_PM_DEVICE_RUNTIME"),
            (NORDIC, "CONFIG_LTE_PSM_REQ"),
        ],
        ("no-traffic", ..) => &[
            (ESP, "CONFIG_PM_PROFILING and esp_pm_dump_locks(), to see what keeps it awake"),
            (ZEPHYR, "CONFIG_PM_DEVICE_RUNTIME, to suspend what is not in use"),
        ],
        ("no-resumption", "not-offered", _) => &[
            (MBED, "mbedtls_ssl_get_session() and mbedtls_ssl_set_session()"),
            (ESP, "CONFIG_ESP_TLS_CLIENT_SESSION_TICKETS"),
            (ZEPHYR, "the socket option TLS_SESSION_CACHE"),
        ],
        ("old-version", ..) => {
            &[(MBED, "MBEDTLS_SSL_PROTO_TLS1_3"), (ESP, "CONFIG_MBEDTLS_SSL_PROTO_TLS1_3")]
        }
        ("hello-retry", ..) => &[(MBED, "mbedtls_ssl_conf_groups(), with that group first")],
        ("weak-cipher", ..) => SUITES,
        ("fragmentation", _, Subject::Dtls) => &[(MBED, "mbedtls_ssl_set_mtu()")],
        ("rai", ..) => RAI,
        ("psm", ..) => &[(NORDIC, "CONFIG_LTE_PSM_REQ, and CONFIG_LTE_PSM_REQ_RAT for T3324")],
        _ => &[],
    };
    list.iter().map(|&(software, setting)| Setting { software, setting }).collect()
}
