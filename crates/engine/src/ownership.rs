//! What a model prices of a capture that holds other hosts' traffic too.

use wiretoll_phases::{OtherFrame, Owner};
use wiretoll_units::show;

/// The frame with its direction, if it crosses the device's radio.
pub(crate) fn own_frame(owner: &Owner, is_cellular: bool, frame: OtherFrame) -> Option<OtherFrame> {
    if is_cellular && frame.stays_on_link { None } else { owner.frame(frame) }
}

/// `is_named` if the device's addresses are known. `foreign` counts the connections left out.
pub(crate) fn warnings(owner: &Owner, is_named: bool, foreign: u64) -> Vec<String> {
    let mut warnings = Vec::new();
    if !is_named && owner.is_in_doubt() {
        let warning = "several addresses opened connections, and all are priced as one device; if \
                       some are other hosts, name the device with --client";
        warnings.push(warning.into());
    }
    if foreign > 0 {
        warnings.push(format!(
            "the price leaves out {} of other hosts; to price all of the device's, name each of \
             its addresses with --client",
            show::counted(foreign, "connection")
        ));
    }
    warnings
}
