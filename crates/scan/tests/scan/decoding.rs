use gatepost_fixtures::generate_values;
use gatepost_scan::Text;
use gatepost_scan::ascii::{self, Level};

use crate::support::{encode_utf16, encode_windows_1252, scan_ascii};

#[test]
fn utf8_is_borrowed_without_bom() {
    let bytes = "\u{feff}caf\u{e9}\r\n".as_bytes();
    let text = Text::decode(bytes);
    assert_eq!(
        (text.as_str(), text.as_str().as_ptr(), text.bom()),
        ("caf\u{e9}\r\n", bytes[3..].as_ptr(), &bytes[..3])
    );
}

#[test]
fn utf16_with_a_bom_is_decoded_in_both_byte_orders() {
    for content in [
        "ok",
        "token = 1\r\n",
        "\u{41f}\u{440}\u{438}\u{432}\u{435}\u{442}, \u{43c}\u{438}\u{440}\n\u{43a}\u{430}\u{43a} \u{434}\u{435}\u{43b}\u{430}\n",
        "\u{4f60}\u{597d}\u{4e16}\u{754c}\n\u{518d}\u{89c1}\n",
        "a \u{1f600} b\n",
        "a stray \0 in a line\n",
    ] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes = encode_utf16(&format!("\u{feff}{content}"), order);
            let text = Text::decode(&bytes);
            assert_eq!((text.as_str(), text.is_binary()), (content, false));
        }
    }
}

#[test]
fn isolated_control_character_is_not_binary() {
    for content in ["", "\0", "a\0b", "token\0", "key = 1\0\nnext = 2\n", "\x1b[1ma\x1b[0m\x1b[1mb\x1b[0m"] {
        let text = Text::decode(content.as_bytes());
        assert_eq!((text.as_str(), text.is_binary()), (content, false));
    }
}

#[test]
fn binary_content_is_recognised_and_keeps_its_ascii() {
    let noise = generate_values(20_000, proptest::num::u8::ANY);
    let script = [b"echo unpacking\n".repeat(1000), noise.clone()].concat();
    let heads: [&[u8]; 6] = [
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01",
        b"\x7fELF\x02\x01\x01\0\0\0\0\0",
        b"%PDF-1.7\n",
        b"\xff\xfe\0\0a\0\0\0b\0\0\0",
        &noise,
        &script,
    ];
    for (index, head) in heads.into_iter().enumerate() {
        let bytes = [head, b"needle"].concat();
        let text = Text::decode(&bytes);
        assert!(text.is_binary() && (text.is_utf16() || text.as_str().ends_with("needle")), "row {index}");
    }
}

#[test]
fn utf8_and_utf16_give_the_same_findings() {
    let content = "d\u{e9}j\u{e0} vu\r\nsoft\u{ad}hyphen \u{2014} \u{201c}quoted\u{201d}\r\ngr\u{fc}\u{df}e\r\n";
    let expected = scan_ascii("a.txt", content.replace('\r', ""), Level::Lookalikes);
    assert_eq!(expected.len(), 4);
    let with_bom = format!("\u{feff}{content}");
    for bytes in [content.into(), encode_utf16(&with_bom, u16::to_le_bytes), encode_utf16(&with_bom, u16::to_be_bytes)]
    {
        assert_eq!(scan_ascii("a.txt", bytes, Level::Lookalikes), expected);
    }
}

#[test]
fn invalid_byte_does_not_affect_remaining_text() {
    let bytes = ["caf\u{e9} ".as_bytes(), b"\xe9 x"].concat();
    assert_eq!(Text::decode(&bytes).as_str(), "caf\u{e9} \u{fffd} x");
    assert_eq!(scan_ascii("a.txt", &bytes, Level::Hazards), []);
}

#[test]
fn other_code_pages_are_only_non_ascii_and_are_never_rewritten() {
    let samples = [
        encoding_rs::SHIFT_JIS.encode("echo \u{65e5}\u{672c}\u{8a9e}\u{306e}\u{30c6}\u{30ad}\u{30b9}\u{30c8}\u{3067}\u{3059}\n").0,
        encoding_rs::GBK.encode("echo \u{8fd9}\u{662f}\u{4e00}\u{4e2a}\u{4e2d}\u{6587}\u{7684}\u{53e5}\u{5b50}\u{ff0c}\u{6ca1}\u{6709}\u{95ee}\u{9898}\n").0,
        encoding_rs::WINDOWS_1251.encode("echo \u{41f}\u{440}\u{438}\u{432}\u{435}\u{442} \u{2014} \u{43c}\u{438}\u{440}\n").0,
        encode_windows_1252("caf\u{e9} \u{2014} ok\n").into(),
        b"echo sch\x94n und gr\x81n\n".into(),
    ];
    for bytes in samples {
        assert_eq!(scan_ascii("a.bat", &bytes, Level::Lookalikes), []);
        assert_ne!(scan_ascii("a.bat", &bytes, Level::Strict), []);
        assert_eq!(ascii::fix_content(b"a.txt", &bytes, Level::Strict, &|_| true), None);
    }
}

#[test]
fn invalid_byte_does_not_hide_hazards_on_other_lines() {
    let bytes = [b"caf\xe9\n", "a\u{202e}b\n".as_bytes()].concat();
    assert_eq!(Vec::from_iter(scan_ascii("a.txt", bytes, Level::Hazards).iter().map(|finding| finding.line)), [2]);
}
