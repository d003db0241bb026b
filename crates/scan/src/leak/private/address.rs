//! Finds publicly routable IP addresses.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::leak::report::{Candidate, Source};

/// Address prefixes of the public resolvers of Google, Cloudflare, Quad9 and OpenDNS.
const PUBLIC_RESOLVER_PREFIXES: &str = "208.67.22 149.112.112. 2001:4860:4860: 2606:4700:4700: 2620:fe:";
const MAX_ADDRESS_LENGTH: usize = 45;

pub(in crate::leak) fn find_addresses(text: &str, candidates: &mut Vec<Candidate>) {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b".:_".contains(byte);
    let mut offset = 0;
    for word in text.as_bytes().split(|byte| !is_part(byte)) {
        let start = offset;
        offset += word.len() + 1;
        if word.len() < 7 || !word.iter().any(u8::is_ascii_digit) {
            continue;
        }
        let word = text[start..start + word.len()].trim_end_matches('.');
        let mut report = |start: usize, address: &str| {
            if !PUBLIC_RESOLVER_PREFIXES.split(' ').any(|prefix| address.starts_with(prefix)) {
                candidates.push(Candidate::new(Source::Address, start..start + address.len()));
            }
        };
        if word.len() <= MAX_ADDRESS_LENGTH && word.parse().is_ok_and(is_routable_v6) {
            report(start, word);
            continue;
        }
        let mut piece_start = start;
        for piece in word.split(':') {
            if piece.parse().is_ok_and(is_routable_v4) && !is_version_context(&text.as_bytes()[..piece_start]) {
                report(piece_start, piece);
            }
            piece_start += piece.len() + 1;
        }
    }
}

fn is_routable_v4(address: Ipv4Addr) -> bool {
    let is_reserved =
        matches!(address.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]);
    // Section numbers, object identifiers and versions, far more often than addresses.
    let is_small = matches!(address.octets(), [..10, ..20, ..30, _] | [_, _, 0, 0]);
    !(is_reserved
        || is_small
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_routable_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        [0x2001, ..0x200 | 0xDB8, ..] | [0x3FFF, ..] | [_, 0, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

fn is_version_context(before: &[u8]) -> bool {
    let preceding = before[before.len().saturating_sub(16)..].to_ascii_lowercase();
    let preceding = preceding.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    matches!(preceding, [.., b'=', b'='] | [.., b'a'..=b'z', b'-' | b'/'])
        || memchr::memmem::find(preceding, b"version").is_some()
}
