//! Replies as JSON: equality, and schemas.

use std::rc::Rc;

use jsonschema::Validator;
use serde_json::Value;

use super::cache::Cache;

thread_local! {
    static SCHEMAS: Cache<Validator> = Cache::new();
}

/// What is wrong with a schema. References to other documents are never fetched.
pub fn schema_problem(schema: &str) -> Option<String> {
    validator(schema).err()
}

fn validator(text: &str) -> Result<Rc<Validator>, String> {
    let compile = || {
        let schema = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let options = jsonschema::options().should_validate_formats(true);
        options.build(&schema).map_err(|error| error.to_string())
    };
    SCHEMAS.with(|schemas| schemas.get(text, compile))
}

/// Why neither the `whole` text, nor else an object in it, is JSON that fits.
pub(crate) fn misfit(text: &str, whole: bool, schema: Option<&str>) -> Option<String> {
    let values = if whole {
        match serde_json::from_str(text) {
            Ok(value) => vec![value],
            Err(error) => return Some(error.to_string()),
        }
    } else {
        objects(text)
    };
    let validator = match schema.map(validator).transpose() {
        Ok(validator) => validator,
        Err(problem) => return Some(format!("the schema is faulty ({problem})")),
    };
    let mut first = None;
    for value in &values {
        let error = validator.as_ref()?.validate(value).err()?;
        first.get_or_insert_with(|| match error.instance_path().as_str() {
            "" => error.to_string(),
            path => format!("at {path}, {error}"),
        });
    }
    first.or(Some("it holds no object".into()))
}

/// The outermost objects that parse.
pub(crate) fn objects(mut text: &str) -> Vec<Value> {
    let mut objects = Vec::new();
    while let Some(start) = text.find('{') {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
        let object = match values.next() {
            Some(Err(error)) if holds_the_rest(&error) => break,
            read => read.and_then(Result::ok),
        };
        text = &text[start + if object.is_some() { values.byte_offset() } else { 1 }..];
        objects.extend(object);
    }
    objects
}

/// Whether the rest of the text lies within the object, as it never closes or is too deep.
fn holds_the_rest(error: &serde_json::Error) -> bool {
    let message = error.to_string();
    ["EOF while parsing a value", "EOF while parsing an object", "recursion"]
        .iter()
        .any(|start| message.starts_with(start))
}

/// Equality in which `1` is `1.0`.
pub(crate) fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}
