//! What stands around the connections in `analyze`'s output.

use serde_json::{Value, json};
use wiretoll_engine::Analysis;
use wiretoll_report::capture::{Form, RadioRecord};

/// What comes before the first connection.
pub fn opening(form: Form, names_files: bool) -> Vec<u8> {
    match form {
        Form::Json => br#"{"schema":1,"connections":["#.into(),
        _ => form.header(names_files),
    }
}

/// What the JSON says of a capture besides its connections.
pub fn totals(analysis: &Analysis) -> Value {
    let summary = &analysis.summary;
    let other = summary.other.iter().map(|(what, tally)| {
        json!({ "what": what.to_string(), "packets": tally.frames, "bytes": tally.bytes })
    });
    let capture = json!({
        "packets": summary.all.frames,
        "bytes": summary.all.bytes,
        "duration_s": summary.duration_s,
        "other_bytes": summary.other_bytes(),
        "other": other.collect::<Value>(),
        "bursts": summary.bursts,
    });
    let mut totals =
        json!({ "capture": capture, "energy": analysis.energy, "warnings": analysis.warnings });
    if let Some(radio) = &summary.radio {
        totals["radio"] = json!(RadioRecord::of(radio));
    }
    totals
}
