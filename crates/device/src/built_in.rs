//! The profiles that come with wiretoll. To add one, put its file in `devices/` and name it here.

macro_rules! built_in {
    ($($name:literal,)+) => {
        &[$(($name, include_str!(concat!("../devices/", $name, ".toml")))),+]
    };
}

/// Each built-in profile's name and text.
pub const BUILT_IN: &[(&str, &str)] = built_in!(
    "lg-g-watch-r",
    "ipaq-5550",
    "esp32",
    "nrf9160",
    "nrf9160-nb-iot",
    "cortex-m4",
    "wifi-phone",
    "lte-phone",
    "3g-phone",
);
