//! Removes the invalid keys and list items of a policy file, so that the valid ones still apply.

use gatepost_core::{Error, Result};
use serde_json::{Value, json};

use crate::parse::{parse_json, validate_file, validate_keys};

const MAX_INVALID_KEYS: usize = 64;

/// The valid keys of one policy file. Adds an error to `errors` for each other key, and fails if `bytes` is not a JSON
/// object.
pub(super) fn parse_valid_keys(name: &str, bytes: &[u8], errors: &mut Vec<Error>) -> Result<Value> {
    let keys = parse_json(name, bytes)?;
    let Err(first_error) = validate_file(name, bytes) else { return Ok(keys) };
    let (keys, removed) = remove_invalid_keys(name, keys)?;
    // Only the first error has a line number. It replaces its counterpart in `removed`.
    let first_message = first_error.to_string();
    let is_first =
        |error: &Error| error.to_string().strip_prefix(name).is_some_and(|suffix| first_message.ends_with(suffix));
    errors.push(first_error);
    errors.extend(removed.into_iter().filter(|error| !is_first(error)));
    Ok(keys)
}

/// Returns `keys` without the keys and list items that `Policy` rejects, and an error for each of those.
pub(super) fn remove_invalid_keys(name: &str, mut keys: Value) -> Result<(Value, Vec<Error>)> {
    let mut errors = Vec::new();
    let is_valid = prune_value(&mut keys, &|keys| validate_keys(name, &keys).err(), &mut errors);
    if is_valid && errors.len() <= MAX_INVALID_KEYS { Ok((keys, errors)) } else { Err(errors.swap_remove(0)) }
}

/// Removes the invalid children of `value`, and returns whether the rest can be kept. Adds at least one error to `errors`
/// if not. `find_error` validates a policy that has only its argument, at the path of `value`.
fn prune_value(value: &mut Value, find_error: &dyn Fn(Value) -> Option<Error>, errors: &mut Vec<Error>) -> bool {
    let Some(error) = find_error(value.clone()) else { return true };
    let empty_error = find_error(if value.is_array() { json!([]) } else { json!({}) });
    // An error that the empty container has too, such as a missing required key, is not caused by a child.
    let find_child_error = |container| find_error(container).filter(|error| empty_error.as_ref() != Some(error));
    match value {
        _ if empty_error.as_ref() == Some(&error) => {}
        Value::Object(object) => object.retain(|key, child| {
            errors.len() > MAX_INVALID_KEYS
                || prune_value(child, &|child| find_child_error(Value::from_iter([(key.clone(), child)])), errors)
        }),
        Value::Array(items) if empty_error.is_none() => {
            items.retain(|item| {
                let error = (errors.len() <= MAX_INVALID_KEYS).then(|| find_error(json!([item]))).flatten();
                error.map(|error| errors.push(error)).is_none()
            });
            // An empty list would override the default, and `"protectedRefs": []` protects nothing.
            if items.is_empty() {
                return false;
            }
        }
        _ => {}
    }
    find_error(value.clone()).map(|error| errors.push(error)).is_none()
}
