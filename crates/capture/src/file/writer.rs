//! Writes pcapng of Ethernet frames with nanosecond stamps.

use std::io::{self, Write};

use pcap_parser::{
    DecryptionSecretsBlock, EnhancedPacketBlock, InterfaceDescriptionBlock, Linktype, SecretsType,
    SectionHeaderBlock, ToVec,
};

use crate::Nanos;

const NANOSECOND_DIGITS: u8 = 9;

pub struct PcapngWriter<W> {
    out: W,
}

impl<W: Write> PcapngWriter<W> {
    /// Starts a file. The key log goes first, since a one-pass reader needs it before the packets.
    pub fn new(out: W, key_log: &str) -> io::Result<Self> {
        let mut writer = Self { out };
        // `to_vec` fills in each block's type and lengths.
        writer.block(SectionHeaderBlock {
            block_type: 0,
            block_len1: 0,
            bom: 0,
            major_version: 1,
            minor_version: 0,
            section_len: -1,
            options: Vec::new(),
            block_len2: 0,
        })?;
        writer.block(InterfaceDescriptionBlock {
            block_type: 0,
            block_len1: 0,
            linktype: Linktype::ETHERNET,
            reserved: 0,
            snaplen: 0,
            options: Vec::new(),
            block_len2: 0,
            if_tsresol: NANOSECOND_DIGITS,
            if_tsoffset: 0,
        })?;
        if !key_log.is_empty() {
            writer.block(DecryptionSecretsBlock {
                block_type: 0,
                block_len1: 0,
                secrets_type: SecretsType::TlsKeyLog,
                secrets_len: key_log.len() as u32,
                data: key_log.as_bytes(),
                options: Vec::new(),
                block_len2: 0,
            })?;
        }
        Ok(writer)
    }

    /// Continues a file whose head is written elsewhere.
    pub fn headless(out: W) -> Self {
        Self { out }
    }

    /// `data` is the start of a frame that had `len` bytes.
    pub fn frame(&mut self, time: Nanos, data: &[u8], len: usize) -> io::Result<()> {
        self.block(EnhancedPacketBlock {
            block_type: 0,
            block_len1: 0,
            if_id: 0,
            ts_high: (time >> 32) as u32,
            ts_low: time as u32,
            caplen: data.len() as u32,
            origlen: len as u32,
            data,
            options: Vec::new(),
            block_len2: 0,
        })
    }

    pub fn into_inner(self) -> W {
        self.out
    }

    fn block(&mut self, mut block: impl ToVec) -> io::Result<()> {
        self.out.write_all(&block.to_vec().map_err(io::Error::other)?)
    }
}
