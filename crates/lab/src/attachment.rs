//! How an end's process reaches the other end.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    /// The kernel's sockets, in a network namespace of its own that the rig wires up.
    Namespace,
    /// smoltcp's TCP, whose frames go to the rig over an inherited socket.
    Embedded,
    /// The kernel's sockets, on the machine's real network.
    Real,
}

impl Attachment {
    /// As the end's command line has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Namespace => "namespace",
            Self::Embedded => "embedded",
            Self::Real => "real",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Namespace, Self::Embedded, Self::Real].into_iter().find(|own| own.name() == name)
    }
}
