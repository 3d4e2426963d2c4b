//! Values that a user's file can hold and `serde_json` cannot. Each is an object with one key of ours.

use serde_json::{Value, json};

const BYTES: &str = "bytes in hexadecimal";
const NUMBER: &str = "number as it is written";

pub(crate) fn of_bytes(bytes: &[u8]) -> Value {
    json!({ BYTES: hex::encode(bytes) })
}

/// The digits of a Parquet value that holds bytes and not text, such as a hash. `None` for any other value.
pub fn bytes_in_hexadecimal(value: &Value) -> Option<&str> {
    value.get(BYTES)?.as_str()
}

/// Stands for a number whose digits would be lost, or for `NaN`, `Infinity` or `-Infinity` as Python writes them.
pub fn written_number(digits: &str) -> Value {
    json!({ NUMBER: digits })
}

/// What [`written_number`] was given. `None` for any other value.
pub fn number_as_written(value: &Value) -> Option<&str> {
    value.get(NUMBER)?.as_str()
}
