//! AES in ECB, CBC and GCM mode. An encrypted value starts with its initialisation vector.

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::consts::{U12, U16};
use aes::cipher::{BlockCipher, BlockDecrypt, BlockDecryptMut, BlockEncrypt, BlockEncryptMut, InnerIvInit, KeyInit};
use aes::{Aes128, Aes192, Aes256};
use aes_gcm::AesGcm;
use aes_gcm::aead::{Aead, Payload};
use firesteel_ir::Fault;
use firesteel_library::routine::Args;

use crate::Expr;
use crate::framework::Param::*;
use crate::framework::Registry;
use crate::text::{fault, invalid_parameter, written};

pub(super) fn declare(r: &mut Registry) {
    let texts = |texts: &'static [&str]| texts.iter().map(|text| Expr::text(text));
    r.function("aes_encrypt", [Binary, Binary, Text, Text, Binary, Binary])
        .defaults(texts(&["GCM", "DEFAULT", "", ""]))
        .nullable()
        .fails()
        .body(|b, args| written(b, &args, encrypt));
    r.function("aes_decrypt", [Binary, Binary, Text, Text, Binary])
        .with_try("try_aes_decrypt")
        .defaults(texts(&["GCM", "DEFAULT", ""]))
        .nullable()
        .fails()
        .body(|b, args| written(b, &args, decrypt));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Ecb,
    Cbc,
    Gcm,
}

struct Job<'a> {
    mode: Mode,
    encrypts: bool,
    vector: &'a [u8],
    /// The input, and the additional data that GCM authenticates.
    payload: Payload<'a, 'a>,
}

fn encrypt(args: &Args, out: &mut Vec<u8>) -> Result<(), Fault> {
    let mode = Mode::of(args, args.bytes(5))?;
    let fresh = &mut [0; 16][..mode.vector_bytes()];
    let vector = match args.bytes(4) {
        [] => {
            getrandom::fill(fresh).map_err(|cause| fault("Spark", "INTERNAL_ERROR", cause.to_string()))?;
            &*fresh
        }
        _ if mode == Mode::Ecb => return Err(refusal("UNSUPPORTED_FEATURE.AES_MODE_IV", "ECB with a vector")),
        given if given.len() == mode.vector_bytes() => given,
        given => {
            let reason = format!("this mode takes {} bytes, but got {}", mode.vector_bytes(), given.len());
            return Err(invalid_parameter("INVALID_PARAMETER_VALUE.AES_IV_LENGTH", "iv", reason));
        }
    };
    out.extend(vector);
    Job { mode, encrypts: true, vector, payload: Payload { msg: args.bytes(0), aad: args.bytes(5) } }
        .run(args.bytes(1), out)
}

fn decrypt(args: &Args, out: &mut Vec<u8>) -> Result<(), Fault> {
    let mode = Mode::of(args, args.bytes(4))?;
    let (vector, msg) = args.bytes(0).split_at_checked(mode.vector_bytes()).ok_or_else(undecipherable)?;
    Job { mode, encrypts: false, vector, payload: Payload { msg, aad: args.bytes(4) } }.run(args.bytes(1), out)
}

impl Mode {
    fn of(args: &Args, additional: &[u8]) -> Result<Mode, Fault> {
        let [name, padding] = [2, 3].map(|position| args.text(position).to_ascii_uppercase());
        let mode = match (&*name, &*padding) {
            ("ECB", "PKCS" | "DEFAULT") => Mode::Ecb,
            ("CBC", "PKCS" | "DEFAULT") => Mode::Cbc,
            ("GCM", "NONE" | "DEFAULT") => return Ok(Mode::Gcm),
            _ => return Err(refusal("UNSUPPORTED_FEATURE.AES_MODE", &format!("{name} with the padding {padding}"))),
        };
        let with_data = || refusal("UNSUPPORTED_FEATURE.AES_MODE_AAD", &format!("{name} with additional data"));
        additional.is_empty().then_some(mode).ok_or_else(with_data)
    }

    fn vector_bytes(self) -> usize {
        match self {
            Mode::Ecb => 0,
            Mode::Cbc => 16,
            Mode::Gcm => 12,
        }
    }
}

impl Job<'_> {
    fn run(self, key: &[u8], out: &mut Vec<u8>) -> Result<(), Fault> {
        let result = match key.len() {
            16 => self.with(Aes128::new(key.into())),
            24 => self.with(Aes192::new(key.into())),
            32 => self.with(Aes256::new(key.into())),
            length => {
                let reason = format!("expects 16, 24 or 32 bytes, but got {length}");
                return Err(invalid_parameter("INVALID_PARAMETER_VALUE.AES_KEY_LENGTH", "key", reason));
            }
        };
        result.map(|bytes| out.extend(bytes)).ok_or_else(undecipherable)
    }

    fn with<C: BlockCipher<BlockSize = U16> + BlockEncrypt + BlockDecrypt>(self, cipher: C) -> Option<Vec<u8>> {
        let (input, vector) = (self.payload.msg, self.vector);
        match (self.mode, self.encrypts) {
            (Mode::Gcm, true) => AesGcm::<C, U12>::from(cipher).encrypt(vector.into(), self.payload).ok(),
            (Mode::Gcm, false) => AesGcm::<C, U12>::from(cipher).decrypt(vector.into(), self.payload).ok(),
            (_, false) if input.is_empty() => Some(Vec::new()),
            (Mode::Ecb, true) => Some(cipher.encrypt_padded_vec::<Pkcs7>(input)),
            (Mode::Ecb, false) => cipher.decrypt_padded_vec::<Pkcs7>(input).ok(),
            (Mode::Cbc, true) => {
                Some(cbc::Encryptor::inner_iv_init(cipher, vector.into()).encrypt_padded_vec_mut::<Pkcs7>(input))
            }
            (Mode::Cbc, false) => {
                cbc::Decryptor::inner_iv_init(cipher, vector.into()).decrypt_padded_vec_mut::<Pkcs7>(input).ok()
            }
        }
    }
}

fn refusal(condition: &'static str, what: &str) -> Fault {
    fault("Runtime", condition, format!("The feature is not supported: AES-{what}."))
}

fn undecipherable() -> Fault {
    invalid_parameter("INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR", "expr", "it was not encrypted with this key and mode")
}
