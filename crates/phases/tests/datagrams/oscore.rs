//! EDHOC, and the OSCORE messages that follow it.

use wiretoll_phases::Security;

use crate::flow::*;

/// EDHOC's three messages, with the server's answers apart from their acknowledgements.
fn edhoc() -> Vec<Sent> {
    let post = |id: u8, body: &[u8]| {
        [&[0x41, 0x02, 0, id, id][..], b"\xbb.well-known\x05edhoc\xff", body].concat()
    };
    let message_1 = [&b"\xf5\x03\x02\x58\x20"[..], &noise(1, 32), b"\x37"].concat();
    let message_2 = [&b"\x41\x44\x09\x00\x01\xff\x58\x2b"[..], &noise(2, 43)].concat();
    let message_3 = [&b"\x27\x52"[..], &noise(3, 18)].concat();
    vec![
        up(0.0, &post(1, &message_1)),
        down(0.1, b"\x60\x00\x00\x01"),
        down(0.2, &message_2),
        up(0.3, b"\x60\x00\x09\x00"),
        up(0.4, &post(2, &message_3)),
        down(0.5, b"\x61\x44\x00\x02\x02"),
    ]
}

/// A POST with this OSCORE option, and 30 bytes of ciphertext.
fn protected(at_s: f64, id: u8, option: &[u8]) -> Sent {
    let head = [0x41, 0x02, 1, id, id, 0x90 + option.len() as u8];
    up(at_s, &[&head[..], option, &[0xff], &noise(id.into(), 30)].concat())
}

#[test]
fn edhoc_s_acknowledgements_are_handshake_in_any_order() {
    let handshake = payload_bytes(&edhoc()) + 6 * HEADERS;
    // The answer overtakes the acknowledgement, and then the first request overtakes message_3.
    for swapped in [[0, 0], [1, 2], [4, 6]] {
        let mut flow = [edhoc(), vec![protected(0.6, 3, &[0x09, 0, 0x27])]].concat();
        flow.swap(swapped[0], swapped[1]);
        if swapped == [4, 6] {
            flow.swap(5, 6);
        }
        let got = only(&flow);
        assert_eq!(got.phases.handshake.bytes(), handshake);
        assert!(got.handshake.unwrap().complete);
    }
}

#[test]
fn oscore_s_overhead_is_its_option_and_ten_bytes_in_every_form() {
    const CODE_MARKER_AND_TAG: u64 = 1 + 1 + 8;
    let sealed = |head: &[u8], seed| [head, &[0xff], &noise(seed, 32)].concat();
    let flows = [
        // An id context of two bytes.
        (vec![protected(0.0, 1, &[0x19, 5, 2, 0xaa, 0xbb, 0x01])], 7, 1),
        // Observe: a FETCH, and notifications without and with a partial IV.
        (
            vec![
                up(0.0, &sealed(b"\x41\x05\x00\x01\x01\x60\x33\x09\x05\x01", 1)),
                down(0.1, &sealed(b"\x61\x45\x00\x01\x01\x61\x01\x30", 2)),
                down(60.0, &sealed(b"\x51\x45\x07\x00\x01\x61\x02\x32\x01\x00", 3)),
            ],
            4 + 1 + 3,
            3,
        ),
        // One message in two outer blocks, which share its tag.
        (
            vec![
                up(0.0, &sealed(b"\x41\x02\x00\x01\x01\x93\x09\x05\x01\xd1\x05\x09", 1)),
                down(0.1, b"\x61\x5f\x00\x01\x01\xd1\x0e\x09"),
                up(0.2, &sealed(b"\x41\x02\x00\x02\x01\x93\x09\x05\x01\xd1\x05\x11", 2)),
            ],
            4 + 4,
            1,
        ),
    ];
    for (flow, options, messages) in flows {
        for (port, ip_id) in [(5683, None), (5684, Some(0)), (4500, None), (53, Some(0))] {
            let got = only(&changed(&flow, |it| (it.server_port, it.ip_id) = (port, ip_id)));
            assert_eq!(got.security, Security::Oscore);
            assert_eq!(got.layers.security, Some(options + messages * CODE_MARKER_AND_TAG));
        }
    }
}

#[test]
fn a_context_from_edhoc_is_followed_while_its_numbers_go_on() {
    let request = |number: u8, key_id| protected(number.into(), number, &[0x09, number, key_id]);
    let count = |start: &[Sent], next: Sent| {
        analyse(&[start, &[request(5, 0x27)], &moved(&[next], 0)].concat()).len()
    };
    assert_eq!(count(&edhoc(), request(6, 0x27)), 1);
    assert_eq!(count(&edhoc(), request(6, 0x28)), 2);
    assert_eq!(count(&edhoc(), request(4, 0x27)), 2);
    assert_eq!(count(&[], request(6, 0x27)), 2);
}
