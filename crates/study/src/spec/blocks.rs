//! How CoAP cuts a body into blocks (RFC 7959).

/// A block's number has 20 bits.
pub const COAP_MOST_BLOCKS: usize = 1 << 20;
pub const COAP_LARGEST_BLOCK: usize = 1024;
const SMALLEST_BLOCK: usize = 64;
/// Room for IP, UDP, DTLS or OSCORE, and CoAP around a block.
const HEADERS_BYTES: usize = 128;

/// The largest power of two that fits one packet.
pub fn coap_block_bytes(mtu: u32) -> usize {
    let room = (mtu as usize).saturating_sub(HEADERS_BYTES);
    1 << room.clamp(SMALLEST_BLOCK, COAP_LARGEST_BLOCK).ilog2()
}
