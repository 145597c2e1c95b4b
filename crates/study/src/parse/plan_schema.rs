//! The JSON Schema that editors complete a plan from.

use schemars::JsonSchema;
use serde_json::{Value, json};
use wiretoll_units::{Amps, Bytes, Seconds, Volts, Watts};

use super::keys::study_schema;
use super::plan::REFUSED;
use crate::spec::Need;

pub fn plan_schema() -> Value {
    let mut plan = study_schema();
    plan["title"] = "A wiretoll plan".into();
    plan["required"] = json!(["traffic"]);
    let properties = &mut plan["properties"];
    remove_refused(properties);
    remove_refused(&mut properties["case"]["items"]["properties"]);

    let traffic = json!({
        "name": described::<String>("what is sent"),
        "up": described::<Bytes>("the body that the device sends"),
        "down": described::<Bytes>("the body that it fetches"),
        "every": described::<Seconds>("the time from one message to the next"),
    });
    let load = json!({
        "name": described::<String>("the cause's name in the answer"),
        "current": described::<Amps>("its draw above the sleep floor"),
        "power": described::<Watts>("the same as a power"),
        "voltage": described::<Volts>("the current's supply, if it is not the profile's"),
        "time": described::<Seconds>("how long it works each time"),
        "every": described::<Seconds>("how often; without this and time, it never stops"),
    });
    properties["traffic"] = tables(traffic, &["every"]);
    properties["load"] = tables(load, &[]);
    properties["data_cap"] = json!({
        "description": "IP bytes, both ways, in 30 days",
        "anyOf": [described::<Bytes>("a size"), { "enum": ["none", "unlimited"] }],
    });
    let need = json!({ "enum": Need::NAMES });
    properties["require"] = json!({
        "description": "what an option must have to be picked",
        "anyOf": [need, { "type": "array", "items": need }, { "enum": ["none"] }],
    });
    plan
}

fn remove_refused(properties: &mut Value) {
    let Some(properties) = properties.as_object_mut() else { return };
    properties.retain(|key, _| !REFUSED.iter().any(|(keys, _)| keys.contains(&key.as_str())));
}

fn described<T: JsonSchema>(meaning: &str) -> Value {
    let mut schema = T::json_schema(&mut schemars::SchemaGenerator::default()).to_value();
    schema["description"] = meaning.into();
    schema
}

fn tables(properties: Value, required: &[&str]) -> Value {
    let table = json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    });
    json!({ "type": "array", "items": table })
}
