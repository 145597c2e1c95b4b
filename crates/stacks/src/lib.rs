//! Internal to wiretoll: clients and servers over supplied sockets, clock and randomness.
