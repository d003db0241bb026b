//! Looks up one ref in git's reftable format, which gix cannot read. Starting git for each lookup would dominate a
//! hook's run time.
//!
//! A stack is a list of tables; the newest table that has a ref wins. A table starts with ref blocks, sorted by name
//! and padded to one size. `None` means that the result is uncertain, and the caller then falls back to git.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use bstr::ByteSlice;
use gix::refs::Target;

use crate::ObjectId;

enum LookupResult {
    Ref(Target),
    Deleted,
    Absent,
}

/// Looks up `name` in the reftable stack of `git_dir`.
pub(super) fn find_ref(git_dir: &Path, name: &[u8], hash: gix::hash::Kind) -> Option<Option<Target>> {
    let directory = git_dir.join("reftable");
    for table in std::fs::read_to_string(directory.join("tables.list")).ok()?.lines().rev() {
        match Table::open(&directory.join(table), hash)?.find_ref(name)? {
            LookupResult::Ref(target) => return Some(Some(target)),
            LookupResult::Deleted => break,
            LookupResult::Absent => {}
        }
    }
    Some(None)
}

struct Table {
    file: File,
    header_length: usize,
    block_size: u64,
    /// The end offset of the ref blocks and their index blocks.
    end: u64,
    id_length: usize,
}

fn decode_big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn read_at(mut file: &File, start: u64, length: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length.min(1 << 16) as usize);
    file.seek(SeekFrom::Start(start)).and_then(|_| file.take(length).read_to_end(&mut bytes)).ok().map(|_| bytes)
}

impl Table {
    fn open(path: &Path, hash: gix::hash::Kind) -> Option<Self> {
        // The footer repeats the header, followed by five offsets and a checksum.
        const FOOTER_SUFFIX_BYTES: u64 = 44;
        let file = File::open(path).ok()?;
        let start = read_at(&file, 0, 8)?;
        let (header_length, block_size) = match start.strip_prefix(b"REFT")? {
            [1, size @ ..] => (24, decode_big_endian(size)),
            [2, size @ ..] => (28, decode_big_endian(size)),
            _ => return None,
        };
        let footer_start = file.metadata().ok()?.len().checked_sub(header_length + FOOTER_SUFFIX_BYTES)?;
        let footer = read_at(&file, footer_start, header_length + FOOTER_SUFFIX_BYTES)
            .filter(|footer| footer.starts_with(&start))?;
        let [index, objects, _, logs, _] = footer.get(header_length as usize..)?.as_chunks::<8>().0 else {
            return None;
        };
        let sections = [decode_big_endian(index), decode_big_endian(objects) >> 5, decode_big_endian(logs)];
        let end = sections.into_iter().filter(|&start| start > 0).fold(footer_start, u64::min);
        let (header_length, id_length) = (header_length as usize, hash.len_in_bytes());
        (block_size > 0).then_some(Self { file, header_length, block_size, end, id_length })
    }

    fn find_ref(&self, target_name: &[u8]) -> Option<LookupResult> {
        let (mut low, mut high) =
            (0, if self.end > self.header_length as u64 { self.end.div_ceil(self.block_size) } else { 0 });
        while low < high {
            let middle = low.midpoint(high);
            let block = read_at(&self.file, middle * self.block_size, self.block_size)?;
            let (mut records, mut name, mut is_first) =
                (self.get_block_records(&block, middle == 0)?, Vec::new(), true);
            while !records.is_empty() {
                let result = self.read_next_record(&mut records, &mut name)?;
                match name.as_slice().cmp(target_name) {
                    std::cmp::Ordering::Equal => return Some(result),
                    std::cmp::Ordering::Greater if is_first => break,
                    std::cmp::Ordering::Greater => return Some(LookupResult::Absent),
                    std::cmp::Ordering::Less => is_first = false,
                }
            }
            (low, high) = if is_first { (low, middle) } else { (middle + 1, high) };
        }
        Some(LookupResult::Absent)
    }

    /// Empty for a block of another kind. The first block's length counts the table's header too.
    fn get_block_records<'b>(&self, block: &'b [u8], is_first: bool) -> Option<&'b [u8]> {
        let start = if is_first { self.header_length } else { 0 };
        match block.get(start..start + 4)? {
            [b'r', length @ ..] => {
                let (body, restarts) =
                    block.get(start + 4..decode_big_endian(length) as usize)?.split_last_chunk::<2>()?;
                body.get(..body.len().checked_sub(3 * decode_big_endian(restarts) as usize)?)
            }
            [b'i' | b'g', ..] => Some(&[]),
            _ => None,
        }
    }

    /// Consumes one record from `records`. Names are prefix-compressed, so `name` must hold the previous record's name.
    fn read_next_record(&self, records: &mut &[u8], name: &mut Vec<u8>) -> Option<LookupResult> {
        let (prefix_length, length_and_kind) = (read_varint(records)?, read_varint(records)?);
        name.truncate(prefix_length);
        name.extend(records.split_off(..length_and_kind >> 3)?);
        let _update_index = read_varint(records)?;
        Some(match length_and_kind & 7 {
            0 => LookupResult::Deleted,
            // A tag's record also has the peeled id.
            id_count @ (1 | 2) => LookupResult::Ref(Target::Object(
                ObjectId::try_from(&records.split_off(..id_count * self.id_length)?[..self.id_length]).ok()?,
            )),
            3 => {
                let length = read_varint(records)?;
                LookupResult::Ref(Target::Symbolic(records.split_off(..length)?.as_bstr().try_into().ok()?))
            }
            _ => return None,
        })
    }
}

/// Reads a varint in git's encoding, as used for pack offsets.
fn read_varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *bytes.split_off_first()?;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte < 0x80 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
