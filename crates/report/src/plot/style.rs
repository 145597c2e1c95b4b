//! Colours, type and strokes.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

// Okabe and Ito's colours, which colour-blind readers can tell apart, and two greys.
pub const SKY_BLUE: RGBColor = RGBColor(86, 180, 233);
pub const VERMILION: RGBColor = RGBColor(213, 94, 0);
pub const DEEP_BLUE: RGBColor = RGBColor(0, 114, 178);
pub const LEMON: RGBColor = RGBColor(240, 228, 66);
pub const SEA_GREEN: RGBColor = RGBColor(0, 158, 115);
pub const PURPLE: RGBColor = RGBColor(204, 121, 167);
pub const ORANGE: RGBColor = RGBColor(230, 159, 0);
pub const GREY: RGBColor = RGBColor(150, 150, 150);
pub const LIGHT_GREY: RGBColor = RGBColor(205, 205, 205);
const TEXT_COLOUR: RGBColor = RGBColor(29, 35, 39);

pub const LABEL_SIZE: u32 = 14;
pub const CAPTION_SIZE: u32 = 15;
/// The pixels that a letter of a label takes on average, in the widest of the usual fonts.
pub const WIDEST_LETTER: u32 = 8;
pub const STROKE: u32 = 2;
pub const DASH: i32 = 6;
pub const DASH_GAP: i32 = 4;
pub const DOT_RADIUS: i32 = 4;

pub fn fill_colour(index: usize) -> RGBColor {
    const ORDER: [RGBColor; 10] =
        [SKY_BLUE, VERMILION, DEEP_BLUE, LEMON, SEA_GREEN, PURPLE, GREY, ORANGE, BLACK, LIGHT_GREY];
    ORDER[index % ORDER.len()]
}

/// Yellow is left out, since it is hard to follow on white.
pub fn line_colour(index: usize) -> RGBColor {
    const ORDER: [RGBColor; 8] =
        [DEEP_BLUE, VERMILION, SEA_GREEN, PURPLE, ORANGE, SKY_BLUE, BLACK, GREY];
    ORDER[index % ORDER.len()]
}

pub fn grid_colour() -> RGBAColor {
    LIGHT_GREY.mix(0.6)
}

pub fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&TEXT_COLOUR)
}

pub fn anchored_font(size: u32, horizontal: HPos, vertical: VPos) -> TextStyle<'static> {
    font(size).pos(Pos::new(horizontal, vertical))
}

/// An estimate in pixels, since the viewer picks the font.
pub fn text_width(text: &str) -> u32 {
    const CAPITAL: u32 = 9;
    const OTHER: u32 = 7;
    text.chars().map(|letter| if letter.is_uppercase() { CAPITAL } else { OTHER }).sum()
}
