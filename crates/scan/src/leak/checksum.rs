//! The check digits that some issuers put at the end of a key.

const BASE62: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const BECH32: &[u8; 32] = b"QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L";

#[derive(Clone, Copy, Debug)]
pub(super) enum Checksum {
    /// The CRC-32 of the body, as six digits of base 62.
    Crc32Base62,
    /// The CRC-32 of the prefix and the body, as `_` and eight hexadecimal digits, low byte first.
    Crc32Hex,
    /// BIP 173, in upper case. The prefix ends with the separator `1`.
    Bech32,
}

impl Checksum {
    /// Returns `body` with its last characters replaced by valid check digits. `body` must have its pattern's length.
    pub fn apply_check_digits(self, prefix: &str, body: &str) -> String {
        let strip_last = |digits: usize| &body[..body.len().saturating_sub(digits)];
        match self {
            Self::Crc32Base62 => {
                let sum = crc32fast::hash(strip_last(6).as_bytes());
                let digits = (0..6).rev().map(|position| BASE62[(sum / 62u32.pow(position) % 62) as usize]);
                strip_last(6).chars().chain(digits.map(char::from)).collect()
            }
            Self::Crc32Hex => {
                let sum = crc32fast::hash([prefix, strip_last(9)].concat().as_bytes());
                format!("{}_{:08x}", strip_last(9), sum.swap_bytes())
            }
            Self::Bech32 => encode_bech32(prefix.strip_suffix('1').unwrap_or(prefix), strip_last(6)),
        }
    }
}

/// Replaces a character outside the alphabet with `Q`, so the result never equals a `data` that contains one.
fn encode_bech32(label: &str, data: &str) -> String {
    const GENERATOR: [u32; 5] = [0x3B6A_57B2, 0x2650_8E6D, 0x1EA1_19FA, 0x3D42_33DD, 0x2A14_62B3];
    let label = label.bytes().map(|byte| u32::from(byte.to_ascii_lowercase()));
    let data = data.bytes().map(|byte| BECH32.iter().position(|&digit| digit == byte).unwrap_or(0) as u32);
    let expanded = label.clone().map(|byte| byte >> 5).chain([0]).chain(label.map(|byte| byte & 31));
    let remainder = expanded.chain(data.clone()).chain([0; 6]).fold(1u32, |sum, value| {
        let terms = GENERATOR.iter().zip(25..).filter(|&(_, bit)| (sum >> bit) & 1 == 1);
        terms.fold(((sum & 0x01FF_FFFF) << 5) ^ value, |sum, (term, _)| sum ^ term)
    }) ^ 1;
    let digits = (0..6).rev().map(|position| (remainder >> (5 * position)) & 31);
    data.chain(digits).map(|digit| char::from(BECH32[digit as usize])).collect()
}
