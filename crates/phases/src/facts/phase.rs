//! The phases and the two sides, by which every figure is split.

use std::ops::{AddAssign, Index, IndexMut};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Dir;
use crate::named::named;

named!(Phase {
    Connect = "connect",
    Handshake = "handshake",
    Data = "data",
    Idle = "idle",
    Close = "close",
});

named!(Side { Client = "client", Server = "server" });

impl Side {
    /// The sender of `dir`, if the client's direction is `client`.
    #[inline]
    pub(crate) fn of(dir: Dir, client: Dir) -> Self {
        if dir == client { Self::Client } else { Self::Server }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

/// Declares a struct with one field for each variant of an enum, and indexed by it.
macro_rules! keyed_by {
    ($name:ident, $key:ident { $($field:ident: $variant:ident),+ }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub struct $name<T> {
            $(pub $field: T),+
        }

        impl<T> $name<T> {
            pub fn from_fn(mut value: impl FnMut($key) -> T) -> Self {
                Self { $($field: value($key::$variant)),+ }
            }
        }

        impl<T> Index<$key> for $name<T> {
            type Output = T;

            #[inline]
            fn index(&self, key: $key) -> &T {
                match key {
                    $($key::$variant => &self.$field),+
                }
            }
        }

        impl<T> IndexMut<$key> for $name<T> {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut T {
                match key {
                    $($key::$variant => &mut self.$field),+
                }
            }
        }
    };
}

keyed_by!(
    PerPhase,
    Phase { connect: Connect, handshake: Handshake, data: Data, idle: Idle, close: Close }
);
keyed_by!(PerSide, Side { client: Client, server: Server });

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Waits {
    pub client_s: f64,
    pub server_s: f64,
    pub network_s: f64,
}

impl AddAssign for Waits {
    fn add_assign(&mut self, other: Self) {
        self.client_s += other.client_s;
        self.server_s += other.server_s;
        self.network_s += other.network_s;
    }
}
