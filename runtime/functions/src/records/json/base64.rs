//! Base64 as Jackson reads it: blanks may part the groups of four, and any group may be padded.

/// On failure, how many bytes Jackson has read. One more than there are means that it took the closing quote too.
pub fn decode(text: &[u8]) -> Result<Vec<u8>, usize> {
    let (mut bytes, mut at) = (Vec::with_capacity(text.len() / 4 * 3), 0);
    loop {
        at += text[at..].iter().take_while(|byte| **byte <= b' ').count();
        if at == text.len() {
            return Ok(bytes);
        }
        let digits = text[at..].iter().take(4).map_while(|byte| digit(*byte));
        let (count, bits) = digits.fold((0, 0), |(count, bits), digit| (count + 1, bits | digit << (18 - 6 * count)));
        let padding = text[at + count..].iter().take(4 - count).take_while(|byte| **byte == b'=').count();
        match (count, padding) {
            (2.., _) if count + padding == 4 => bytes.extend_from_slice(&u32::to_be_bytes(bits)[1..count]),
            (2.., 0) if at + count == text.len() => return Err(text.len()),
            (2.., _) => return Err(at + count + padding + 1),
            _ => return Err(at + count + 1),
        }
        at += 4;
    }
}

fn digit(byte: u8) -> Option<u32> {
    let digit = match byte {
        b'A'..=b'Z' => byte - b'A',
        b'a'..=b'z' => byte - b'a' + 26,
        b'0'..=b'9' => byte - b'0' + 52,
        b'+' => 62,
        b'/' => 63,
        _ => return None,
    };
    Some(digit.into())
}
