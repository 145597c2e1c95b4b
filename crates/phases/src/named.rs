//! Enums whose variants have one name in JSON, tables and CSV.

/// Declares such an enum, with `name()` and the array `ALL`. Each name is spelt once, where `strum`
/// and `serde` would each need it, and `strum` lists variants only as a slice.
macro_rules! named {
    (
        $(#[$doc:meta])*
        $name:ident { $($(#[$attribute:meta])* $variant:ident = $text:literal),+ $(,)? }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            $($(#[$attribute])* #[serde(rename = $text)] $variant),+
        }

        impl $name {
            pub const ALL: [Self; [$($text),+].len()] = [$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),+
                }
            }
        }
    };
}
pub(crate) use named;
