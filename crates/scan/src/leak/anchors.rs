//! Finds many short literals in one pass.
//!
//! An Aho-Corasick automaton for the table takes longer to build than a whole commit takes to scan. This is a hash
//! table on the first three bytes. It is built at compile time and has no pointers, so it costs nothing at startup.

/// The filter is read for every byte of the text, and must be sparse. The slots are read only for what passes it.
const FILTER_BITS: u32 = 14;
const SLOT_COUNT: usize = 4096;
const MAX_ANCHOR_COUNT: usize = 768;
const MAX_LITERAL_BYTES: usize = 6144;
const BLOCK_SIZE: usize = 16;
const NO_ANCHOR: u16 = 0;

#[derive(Clone, Copy)]
struct Anchor<T> {
    /// The range of the literal in `AnchorTable::literals`.
    start: u16,
    end: u16,
    value: Option<T>,
    /// The index of the next anchor in the same slot.
    next: u16,
}

pub(super) struct AnchorTable<T> {
    /// The filter: for each hash, one bit for each class of fourth byte that an anchor with that hash accepts.
    fourth_byte_masks: [u16; 1 << FILTER_BITS],
    slots: [u16; SLOT_COUNT],
    /// The element at index `NO_ANCHOR` is unused.
    anchors: [Anchor<T>; MAX_ANCHOR_COUNT],
    last_index: usize,
    literals: [u8; MAX_LITERAL_BYTES],
}

impl<T: Copy> AnchorTable<T> {
    pub const fn new() -> Self {
        Self {
            fourth_byte_masks: [0; _],
            slots: [NO_ANCHOR; _],
            anchors: [Anchor { start: 0, end: 0, value: None, next: NO_ANCHOR }; _],
            last_index: 0,
            literals: [0; _],
        }
    }

    /// Adds each of the `|`-separated `literals`. One that is shorter than three bytes fails the compilation.
    pub const fn insert_all(&mut self, mut literals: &[u8], value: T) {
        while !literals.is_empty() {
            let (literal, rest) = split_at_byte(literals, b'|');
            self.insert(literal, value);
            literals = rest;
        }
    }

    const fn insert(&mut self, literal: &[u8], value: T) {
        let hash = hash_prefix(u32::from_le_bytes([literal[0], literal[1], literal[2], 0]));
        let slot = hash % SLOT_COUNT;
        self.fourth_byte_masks[hash] |= if literal.len() > 3 { to_class_bit(literal[3]) } else { u16::MAX };
        let start = self.anchors[self.last_index].end;
        self.literals.split_at_mut(start as usize).1.split_at_mut(literal.len()).0.copy_from_slice(literal);
        self.last_index += 1;
        let end = start + literal.len() as u16;
        self.anchors[self.last_index] = Anchor { start, end, value: Some(value), next: self.slots[slot] };
        self.slots[slot] = self.last_index as u16;
    }

    /// Calls `on_match` with the offset of each literal in `text`, ignoring case.
    pub fn for_each_match(&'static self, text: &[u8], mut on_match: impl FnMut(usize, &'static str, T)) {
        let mut offset = 0;
        while let Some(skipped) = self.find_possible_match(&text[offset..]) {
            self.match_at(text, offset + skipped, &mut on_match);
            offset += skipped + 1;
        }
        // The last three bytes start no window.
        self.match_at(text, text.len().saturating_sub(3), &mut on_match);
    }

    /// Returns the offset of the first window of four bytes that passes the filter.
    fn find_possible_match(&self, text: &[u8]) -> Option<usize> {
        let may_match = |window: &[u8; 4]| {
            let word = u32::from_le_bytes(*window);
            self.fourth_byte_masks[hash_prefix(word)] & to_class_bit((word >> 24) as u8) != 0
        };
        let mut rest = text;
        // The compiler unrolls the search of a fixed-size block, which saves the bounds check for each byte.
        while let Some(block) = rest.first_chunk::<{ BLOCK_SIZE + 3 }>() {
            if let Some(index) = block.array_windows().position(may_match) {
                return Some(text.len() - rest.len() + index);
            }
            rest = &rest[BLOCK_SIZE..];
        }
        Some(text.len() - rest.len() + rest.array_windows().position(may_match)?)
    }

    fn match_at(&'static self, text: &[u8], offset: usize, on_match: &mut impl FnMut(usize, &'static str, T)) {
        let rest @ &[first, second, third, ..] = &text[offset..] else { return };
        let mut index = self.slots[hash_prefix(u32::from_le_bytes([first, second, third, 0])) % SLOT_COUNT];
        while let Anchor { start, end, value: Some(value), next } = self.anchors[usize::from(index)] {
            let literal = &self.literals[usize::from(start)..usize::from(end)];
            let is_same_class = |(a, b): (&u8, &u8)| to_class_bit(*a) == to_class_bit(*b);
            // Anchors in one slot differ most often in their last byte.
            if rest.get(..literal.len()).is_some_and(|start| {
                start.last().zip(literal.last()).is_some_and(is_same_class) && start.eq_ignore_ascii_case(literal)
            }) {
                on_match(offset, str::from_utf8(literal).unwrap_or_default(), value);
            }
            index = next;
        }
    }
}

/// Returns the bytes before and after the first `separator`. Without one, the second part is empty.
pub(super) const fn split_at_byte(bytes: &[u8], separator: u8) -> (&[u8], &[u8]) {
    let mut rest = bytes;
    while let [first, tail @ ..] = rest {
        if *first == separator {
            return (bytes.split_at(bytes.len() - rest.len()).0, tail);
        }
        rest = tail;
    }
    (bytes, rest)
}

/// Hashes the low three bytes of `word` to `FILTER_BITS` bits, ignoring case. Loading four bytes is faster than three.
const fn hash_prefix(word: u32) -> usize {
    ((word & 0x00DF_DFDF).wrapping_mul(0x9E37_79B1) >> (32 - FILTER_BITS)) as usize
}

/// Both cases of a letter are in one class.
const fn to_class_bit(byte: u8) -> u16 {
    1 << (byte & 15)
}
