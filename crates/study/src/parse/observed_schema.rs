//! The JSON Schema of a file of measurements.

use serde_json::{Value, json};

use super::keys::case_schema;
use crate::format::FORMAT;
use crate::observed::Observable;

pub fn measurements_schema() -> Value {
    let study = json!({ "$ref": "#/$defs/study" });
    let text = json!({ "type": "string" });
    let figure = json!({ "type": "number", "exclusiveMinimum": 0 });
    let row = json!({
        "type": "object",
        "properties": {
            "id": text, "source": text, "note": text, "study": study, "held_out": study,
            "energy_j": figure, "charge_c": figure, "handshake_s": figure,
        },
        "required": ["id"],
        "oneOf": Observable::ALL.map(|observable| json!({ "required": [observable.key()] })),
        "additionalProperties": false,
    });
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Measurements for wiretoll accuracy",
        "type": "object",
        "properties": {
            "format": { "type": "integer", "minimum": 1, "maximum": FORMAT },
            "common": study,
            "sources": { "type": "object", "additionalProperties": text },
            "held_out": { "type": "object", "additionalProperties": study },
            "row": { "type": "array", "minItems": 1, "items": row },
        },
        "required": ["row"],
        "additionalProperties": false,
        "$defs": { "study": case_schema() },
    })
}
