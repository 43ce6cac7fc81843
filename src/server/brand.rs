//! The provider's name, logo and colour, which every page carries.

use std::fmt;

use bytes::Bytes;

use super::Error;
use super::admin::readable;

/// WCAG 2 asks 4.5 of text.
const CONTRAST: f32 = 4.6;
/// Of the style sheet's backgrounds, the darkest light one and the lightest dark one.
const BACKGROUNDS: [Color; 2] = [Color([0xf1, 0xf3, 0xf1]), Color([0x23, 0x2c, 0x29])];

/// What the pages are called, and look like.
#[derive(Clone, Debug)]
pub struct Brand {
    /// The name that users know the provider by.
    pub name: String,
    /// What stands beside it.
    pub logo: Logo,
    /// Of links and buttons. It is darkened, or on dark pages lightened, until text is legible.
    pub color: Option<Color>,
}

/// An image.
#[derive(Clone, Debug)]
pub struct Logo {
    /// Such as `image/png`.
    pub media_type: &'static str,
    /// The file.
    pub bytes: Bytes,
}

/// Red, green and blue, written as `#0f6b5c`.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Color([u8; 3]);

impl Default for Brand {
    fn default() -> Self {
        let bytes = Bytes::from_static(include_bytes!("pages/assets/hallpass.svg"));
        Self {
            name: "Hallpass".into(),
            logo: Logo { media_type: "image/svg+xml", bytes },
            color: None,
        }
    }
}

impl Brand {
    pub(super) fn check(&self) -> Result<(), Error> {
        readable("`brand.name`", &self.name).map(drop)
    }

    /// What follows the style sheet.
    pub(super) fn style(&self) -> String {
        let Some(color) = self.color else { return String::new() };
        let [light, dark] = BACKGROUNDS.map(|background| color.legible_on(background));
        format!(
            ":root {{ --accent: {light}; }}\n@media (prefers-color-scheme: dark) {{ :root {{ --accent: {dark}; }} }}\n"
        )
    }
}

impl Color {
    fn legible_on(self, background: Self) -> Self {
        let behind = background.luminance() + 0.05;
        let away = if behind > 0.5 { 0 } else { 255 };
        let mix = |step: u16| {
            Self(self.0.map(|own| ((u16::from(own) * (50 - step) + away * step) / 50) as u8))
        };
        let is_legible = |color: &Self| {
            let own = color.luminance() + 0.05;
            own.max(behind) / own.min(behind) >= CONTRAST
        };
        (0..=50).map(mix).find(is_legible).unwrap_or(self)
    }

    /// As WCAG 2 defines it.
    fn luminance(self) -> f32 {
        let [red, green, blue] = self.0.map(|channel| match f32::from(channel) / 255.0 {
            low @ ..=0.04045 => low / 12.92,
            high => ((high + 0.055) / 1.055).powf(2.4),
        });
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    }
}

impl TryFrom<String> for Color {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let digits = text.trim().trim_start_matches('#').chars().map(|digit| digit.to_digit(16));
        let digits: Option<Vec<_>> = digits.map(|digit| Some(digit? as u8)).collect();
        match digits.as_deref() {
            Some(&[red, green, blue]) => Ok(Self([red, green, blue].map(|digit| digit * 17))),
            Some(&[a, b, c, d, e, f]) => Ok(Self([a * 16 + b, c * 16 + d, e * 16 + f])),
            _ => Err(r##"not a colour, expected one such as "#0f6b5c""##),
        }
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}
