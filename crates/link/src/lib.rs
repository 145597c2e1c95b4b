//! Internal to wiretoll: frames through rate, delay, loss, queue and NAT.
