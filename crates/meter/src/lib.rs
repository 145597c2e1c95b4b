//! Internal to wiretoll: a meter's file to samples and wake-ups.
