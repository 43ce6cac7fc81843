//! Showing people text that someone else wrote.

/// `text`, with a mark for each character that cannot be seen or that moves others about.
pub fn visible(text: &str) -> String {
    let mark = |c: char| match c {
        '\n' => '↵',
        '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' => '\u{fffd}',
        '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}' => '\u{fffd}',
        // Letters that look like spaces, and so could push the rest of a name out of sight.
        '\u{115f}' | '\u{1160}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}' => '\u{fffd}',
        c if c.is_control() => '\u{fffd}',
        c => c,
    };
    text.chars().map(mark).collect()
}
