//! Collects the parts of a word into fields, and splits unquoted expansions.

use bstr::ByteSlice;

use crate::text::Text;

#[derive(Default)]
pub struct Field {
    pub text: Text,
    /// `text` with a backslash before each quoted wildcard.
    pub pattern: Text,
    pub is_glob: bool,
}

#[derive(Default)]
pub struct Fields {
    completed: Vec<Field>,
    current: Option<Field>,
    /// The value of `IFS`, or `None` if the word is not split.
    separators: Option<Text>,
    size: usize,
}

impl Fields {
    pub fn split_at(separators: Text) -> Self {
        Self { separators: Some(separators), ..Self::default() }
    }

    pub fn unsplit() -> Self {
        Self::default()
    }

    /// The number of bytes used so far.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn push(&mut self, text: &[u8], quoted: bool) {
        let field = self.current.get_or_insert_default();
        self.size += text.len();
        field.text.extend(text);
        let has_wildcard = text.find_byteset("*?[]\\").is_some();
        if quoted && has_wildcard {
            for byte in text {
                field.pattern.extend(b"*?[]\\".contains(byte).then_some(b'\\'));
                field.pattern.push(*byte);
            }
        } else {
            field.pattern.extend(text);
            field.is_glob |= has_wildcard && (text.find_byteset("*?").is_some() || field.text.len() > 2);
        }
    }

    pub fn push_expansion(&mut self, text: &[u8], quoted: bool) {
        let Some(separators) = self.separators.clone().filter(|_| !quoted) else { return self.push(text, quoted) };
        for (index, part) in text.split(|byte| separators.contains(byte)).enumerate() {
            if index > 0 {
                self.end_field();
            }
            if !part.is_empty() {
                self.push(part, false);
            }
        }
    }

    /// Pushes each element of `$@` or an array as a separate field.
    pub fn push_elements(&mut self, elements: &[Text], quoted: bool) {
        for (index, element) in elements.iter().enumerate() {
            match (index, &self.separators) {
                (0, _) => {}
                (_, Some(_)) => self.end_field(),
                (_, None) => self.push(b" ", true),
            }
            self.push_expansion(element, quoted);
        }
    }

    fn end_field(&mut self) {
        // A field costs memory beyond its text.
        self.size += size_of::<Field>();
        self.completed.extend(self.current.take());
    }

    pub fn finish(mut self) -> Vec<Field> {
        self.end_field();
        self.completed
    }
}
