//! Escapes untrusted bytes to printable ASCII. Other crates use these functions through [`crate::text`].

/// Escapes `bytes` to one line of printable ASCII.
pub fn escape_to_ascii(bytes: impl AsRef<[u8]>) -> String {
    escape_bytes(bytes.as_ref())
}

fn escape_bytes(bytes: &[u8]) -> String {
    let mut output = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        let printable_bytes = chunk.valid().bytes().take_while(|byte| matches!(byte, b' '..=b'~')).count();
        let (printable, rest) = chunk.valid().split_at(printable_bytes);
        output.push_str(printable);
        for character in rest.chars() {
            match character {
                ' '..='~' => output.push(character),
                _ => output.extend(character.escape_default()),
            }
        }
        output.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    output
}

/// Like [`escape_to_ascii`], truncated to `limit` characters.
pub fn escape_and_truncate(bytes: impl AsRef<[u8]>, limit: usize) -> String {
    let bytes = bytes.as_ref();
    let mut output = escape_to_ascii(&bytes[..bytes.len().min(limit + 4)]);
    if output.len() > limit {
        output.truncate(limit);
        output.push_str("...");
    }
    output
}
