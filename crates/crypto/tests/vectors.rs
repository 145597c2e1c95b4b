//! The primitives against published vectors.

use wiretoll_crypto::*;

fn bytes(text: &str) -> Vec<u8> {
    hex::decode(text).unwrap()
}

fn expanded(secret: &str, label: &str, len: usize) -> String {
    hex::encode(expand_label(Hash::Sha256, &bytes(secret), label, len).unwrap())
}

#[test]
fn hkdf_extracts_as_in_rfc_5869() {
    let extract =
        |salt| hex::encode(hkdf_extract(Hash::Sha256, &bytes(salt), &[0x0b; 22]).unwrap());
    // Cases 1 and 3.
    let salted = "077709362c2e32df0ddc3f0dc47bba6390b6c73bb50f9c3122ec844ad7c2b3e5";
    assert_eq!(extract("000102030405060708090a0b0c"), salted);
    assert_eq!(extract(""), "19ef24a32c717b167f33a91d6f648bdf96596776afdb6377ac434c1c293ccb04");
    assert_eq!(hkdf_extract(Hash::Md5Sha1, b"salt", b"input"), None);
}

#[test]
fn handshake_keys_are_those_of_rfc_8448() {
    let server = "b67b7d690cc16c4e75e54213cb2d37b4e9c912bcded9105d42befd59d391ad38";
    assert_eq!(expanded(server, "tls13 key", 16), "3fce516009c21727d0f2e4e86ee403bc");
    assert_eq!(expanded(server, "tls13 iv", 12), "5d313eb2671276ee13000b30");
}

#[test]
fn initial_keys_are_those_of_rfc_9001() {
    let salt = bytes("38762cf7f55934b34d179ae6a4c80cadccbb7f0a");
    let initial = hkdf_extract(Hash::Sha256, &salt, &bytes("8394c8f03e515708")).unwrap();
    let client = expanded(&hex::encode(initial), "tls13 client in", 32);
    assert_eq!(client, "c00cf151ca5be075ed0ebfb5c80323c42d6b7db67881289af4008f1f6c357aea");
    assert_eq!(expanded(&client, "tls13 quic key", 16), "1f369613dd76d5467730efcbe3b1a22d");
    assert_eq!(expanded(&client, "tls13 quic iv", 12), "fa044b2f42a3fd3b46fb255c");
    assert_eq!(expanded(&client, "tls13 quic hp", 16), "9f50449e04a0e810283a1e9933adedd2");
}

#[test]
fn header_masks_are_those_of_rfc_9001() {
    let mask = |is_chacha, key, sample| {
        let sample = bytes(sample).try_into().unwrap();
        hex::encode(HeaderMask::new(is_chacha, &bytes(key)).unwrap().mask(&sample).unwrap())
    };
    let aes = "9f50449e04a0e810283a1e9933adedd2";
    assert_eq!(mask(false, aes, "d1b1c98dd7689fb8ec11d242b123dc9b"), "437b9aec36");
    let chacha = "25a282b9e82f06f21f488917a4fc8f1b73573685608597d0efcb076b0ab7a7a4";
    assert_eq!(mask(true, chacha, "5e5cd55c41f69080575d7999c25a5bfb"), "aefefe7d03");
    assert!(HeaderMask::new(true, &bytes(aes)).is_none());
}

/// The expected blocks are the formulas of RFC 2246, 5246 and 6101, worked with Python's `hmac`
/// and `hashlib`.
#[test]
fn key_blocks_follow_their_formulas() {
    let secret = bytes("9bbe436ba940f017b17652849a71db35");
    let seed = [b"test label".to_vec(), bytes("a0ba9f936cda311827a6f796ffd5198c")].concat();
    let prf = |hash| hex::encode(tls_prf(hash, &secret, &seed, 40).unwrap());
    assert_eq!(
        prf(Hash::Sha256),
        "e3f229ba727be17b8d122620557cd453c2aab21d07c3d495329b52d4e61edb5a6b301791e90d35c9"
    );
    assert_eq!(
        prf(Hash::Sha384),
        "dd88775cd827187b67a3f7652b5c13f715791cc46e0274a6d3fb16651103defc544cd8afb68369a2"
    );
    assert_eq!(
        prf(Hash::Md5Sha1),
        "661740e6f98bc901efd2738502a71c03f76dd2f86298549b1148eff06714cf0f6b7c532cd8c69f15"
    );
    assert_eq!(
        hex::encode(ssl3_key_block(&secret, &seed, 40).unwrap()),
        "9535956369d51ce9a75c43d2045ff2681ae04a47f993ab0ec0f9ff0be3b41a81decd52784e36ff8f"
    );
}

struct Sealed {
    cipher: &'static str,
    key: &'static str,
    nonce: &'static str,
    aad: &'static str,
    plaintext: &'static str,
    sealed: &'static str,
}

const SEALED: [Sealed; 3] = [
    // The GCM specification, test case 2.
    Sealed {
        cipher: "AES-128-GCM",
        key: "00000000000000000000000000000000",
        nonce: "000000000000000000000000",
        aad: "",
        plaintext: "00000000000000000000000000000000",
        sealed: "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf",
    },
    // RFC 3610, packet vector 1.
    Sealed {
        cipher: "AES-128-CCM",
        key: "c0c1c2c3c4c5c6c7c8c9cacbcccdcecf",
        nonce: "00000003020100a0a1a2a3a4a5",
        aad: "0001020304050607",
        plaintext: "08090a0b0c0d0e0f101112131415161718191a1b1c1d1e",
        sealed: "588c979a61c663d2f066d0c2c0f989806d5f6b61dac38417e8d12cfdf926e0",
    },
    // RFC 9001, A.5.
    Sealed {
        cipher: "ChaCha20-Poly1305",
        key: "c6d98ff3441c3fe1b2182094f69caa2ed4b716b65488960a7a984979fb23e1c8",
        nonce: "e0459b3474bdd0e46d417eb0",
        aad: "4200bff4",
        plaintext: "01",
        sealed: "655e5cd55c41f69080575d7999c25a5bfb",
    },
];

#[test]
fn an_aead_refuses_every_damaged_record_and_still_opens_the_sound_one() {
    for case in SEALED {
        let nonce = bytes(case.nonce);
        let sealed = bytes(case.sealed);
        let tag_len = sealed.len() - bytes(case.plaintext).len();
        let mut aead = Aead::new(case.cipher, &bytes(case.key), nonce.len(), tag_len).unwrap();
        let mut scratch = Vec::new();
        let mut open = |sealed: &[u8]| {
            aead.open(&nonce, &bytes(case.aad), sealed, &mut scratch).map(hex::encode)
        };
        for at in 0..sealed.len() {
            let mut damaged = sealed.clone();
            damaged[at] ^= 1;
            assert_eq!(open(&damaged), None, "{} damaged at {at}", case.cipher);
            assert_eq!(open(&sealed[..at]), None, "{} cut at {at}", case.cipher);
        }
        assert_eq!(open(&sealed).as_deref(), Some(case.plaintext), "{}", case.cipher);
    }
}

#[test]
fn block_modes_decrypt_as_in_nist_sp_800_38a() {
    let key = bytes("2b7e151628aed2a6abf7158809cf4f3c");
    let decrypt = |cipher, iv, ciphertext| {
        let mut decrypter = Decrypter::new(cipher, &key).unwrap();
        decrypter.decrypt(&bytes(iv), &bytes(ciphertext), &mut Vec::new()).map(hex::encode)
    };
    let plaintext = Some("6bc1bee22e409f96e93d7e117393172a".to_string());
    let iv = "000102030405060708090a0b0c0d0e0f";
    assert_eq!(decrypt("AES-128-CBC", iv, "7649abac8119b246cee98e9b12e9197d"), plaintext);
    let counter = "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff";
    assert_eq!(decrypt("AES-128-CTR", counter, "874d6191b620e3261bef6864990db6ce"), plaintext);
    assert_eq!(decrypt("AES-128-CBC", iv, "7649"), None);
    assert_eq!(decrypt("AES-128-CBC", "00", "7649abac8119b246cee98e9b12e9197d"), None);
}

#[test]
fn a_wrong_name_or_key_length_is_refused() {
    assert!(Aead::new("AES-128-GCM", &[0; 32], 12, 16).is_none());
    assert!(Decrypter::new("AES-256-CBC", &[0; 16]).is_none());
    assert!(Decrypter::new("no such cipher", &[0; 16]).is_none());
    assert!(generate_key("no such algorithm").is_none());
}

#[test]
fn old_and_new_suites_are_offered_under_their_registered_numbers() {
    let name = |id| Some(offered_suites().iter().find(|suite| suite.id == id)?.openssl_name);
    assert_eq!(name(0x0005), Some("RC4-SHA"));
    assert_eq!(name(0x000a), Some("DES-CBC3-SHA"));
    assert_eq!(name(0x1301), Some("TLS_AES_128_GCM_SHA256"));
    assert_eq!(name(0xc0a8), Some("PSK-AES128-CCM8"));
    assert_eq!(name(0xcca9), Some("ECDHE-ECDSA-CHACHA20-POLY1305"));
}

#[test]
fn keys_and_groups_have_the_sizes_of_fips_203_and_rfc_7919() {
    let key = generate_key("ML-KEM-768").unwrap();
    let ciphertext = encapsulate(&key).unwrap();
    assert_eq!(ciphertext.len(), 1088);
    assert!(decapsulate(&key, &ciphertext).is_some());
    assert!(decapsulate(&key, &ciphertext[1..]).is_none());
    assert_eq!(named_dh_group("ffdhe3072").unwrap().prime_p().num_bits(), 3072);
}

#[test]
fn sha256_is_that_of_fips_180() {
    let digest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(sha256_hex(&b"abc"[..]).unwrap(), digest);
}
