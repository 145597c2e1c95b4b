//! Writes what `serde_json` would, byte for byte, in half its time.
//!
//! Most of a connection's JSON is its fields' names, which `serde_json` searches for characters to
//! escape every time. Here they are copied, and numbers and awkward text are left to `serde_json`.

use serde::Serialize;
use serde::ser::{self, Error as _, Impossible};
use serde_json::{Error, Result};

pub(super) fn write(text: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) -> Result<()> {
    value.serialize(Writer(text))
}

struct Writer<'a>(&'a mut Vec<u8>);

/// A list or an object. Each element is followed by a comma, and the last comma is taken back.
struct Open<'a> {
    text: &'a mut Vec<u8>,
    closing: u8,
}

impl<'a> Writer<'a> {
    #[inline]
    fn open(self, [opening, closing]: [u8; 2]) -> Result<Open<'a>> {
        self.0.push(opening);
        Ok(Open { text: self.0, closing })
    }

    /// For text that needs no escaping.
    #[inline(always)]
    fn plain(self, text: &str) -> Result<()> {
        self.0.push(b'"');
        self.0.extend_from_slice(text.as_bytes());
        self.0.push(b'"');
        Ok(())
    }
}

impl Open<'_> {
    #[inline(always)]
    fn element(&mut self, value: &(impl Serialize + ?Sized), after: u8) -> Result<()> {
        write(self.text, value)?;
        self.text.push(after);
        Ok(())
    }

    #[inline]
    fn close(self) -> Result<()> {
        self.text.pop_if(|last| *last == b',');
        self.text.push(self.closing);
        Ok(())
    }
}

fn unsupported<T>() -> Result<T> {
    Err(Error::custom("no connection holds a tuple or an enum with fields"))
}

macro_rules! left_to_serde_json {
    ($($method:ident: $kind:ty),+) => {$(
        #[inline]
        fn $method(self, value: $kind) -> Result<()> {
            serde_json::to_writer(self.0, &value)
        }
    )+};
}

type Never = Impossible<(), Error>;

impl<'a> ser::Serializer for Writer<'a> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Open<'a>;
    type SerializeMap = Open<'a>;
    type SerializeStruct = Open<'a>;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeStructVariant = Never;

    left_to_serde_json!(serialize_i8: i8, serialize_i16: i16);
    left_to_serde_json!(serialize_i32: i32, serialize_i64: i64);
    left_to_serde_json!(serialize_u8: u8, serialize_u16: u16);
    left_to_serde_json!(serialize_u32: u32, serialize_u64: u64);
    left_to_serde_json!(serialize_f32: f32, serialize_f64: f64, serialize_bool: bool);
    left_to_serde_json!(serialize_char: char, serialize_bytes: &[u8]);

    fn serialize_str(self, text: &str) -> Result<()> {
        // Without an early exit, many bytes are checked at once.
        let is_awkward = |byte: u8| byte < b' ' || byte == b'"' || byte == b'\\';
        if text.bytes().fold(false, |any, byte| any | is_awkward(byte)) {
            serde_json::to_writer(self.0, text)
        } else {
            self.plain(text)
        }
    }

    #[inline]
    fn serialize_unit(self) -> Result<()> {
        serde_json::to_writer(self.0, &())
    }

    #[inline]
    fn serialize_none(self) -> Result<()> {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<()> {
        value.serialize(self)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<()> {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, _: u32, name: &'static str) -> Result<()> {
        self.plain(name)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<()> {
        value.serialize(self)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Open<'a>> {
        self.open(*b"[]")
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Open<'a>> {
        self.open(*b"{}")
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Open<'a>> {
        self.open(*b"{}")
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        _: &T,
    ) -> Result<()> {
        unsupported()
    }

    fn serialize_tuple(self, _: usize) -> Result<Never> {
        unsupported()
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Never> {
        unsupported()
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        _: usize,
    ) -> Result<Never> {
        unsupported()
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        _: usize,
    ) -> Result<Never> {
        unsupported()
    }
}

impl ser::SerializeSeq for Open<'_> {
    type Ok = ();
    type Error = Error;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.element(value, b',')
    }

    #[inline]
    fn end(self) -> Result<()> {
        self.close()
    }
}

/// Every key in a connection is text.
impl ser::SerializeMap for Open<'_> {
    type Ok = ();
    type Error = Error;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.element(key, b':')
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.element(value, b',')
    }

    #[inline]
    fn end(self) -> Result<()> {
        self.close()
    }
}

impl ser::SerializeStruct for Open<'_> {
    type Ok = ();
    type Error = Error;

    /// Inlined, so that the name is a constant that takes a few moves to copy.
    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        value: &T,
    ) -> Result<()> {
        Writer(self.text).plain(name)?;
        self.text.push(b':');
        self.element(value, b',')
    }

    #[inline]
    fn end(self) -> Result<()> {
        self.close()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use wiretoll_study::ConnectionRecord;

    use super::*;

    #[track_caller]
    fn assert_as_serde_json(value: &impl Serialize) {
        let mut text = Vec::new();
        write(&mut text, value).unwrap();
        assert_eq!(String::from_utf8(text).unwrap(), serde_json::to_string(value).unwrap());
    }

    #[test]
    fn it_writes_what_serde_json_writes() {
        assert_as_serde_json(&json!([[], {}, [",", {"a\"": null}], "\\\n\u{1}é,", -1, 1e-7, true]));
        let sni = Some("a\"b\\c\t.example".into());
        let inner = vec![ConnectionRecord::default(); 2];
        let handshake = Some(Default::default());
        let record =
            ConnectionRecord { sni, inner, handshake, start_s: f64::NAN, ..Default::default() };
        assert_as_serde_json(&record);
    }
}
