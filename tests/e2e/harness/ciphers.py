"""A second opinion on what an encrypted device has written."""

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes


def decrypt(mode: str, key: bytes, number: int, block: bytes) -> bytes:
    iv = number.to_bytes(16, "little")
    if len(key) != 48:
        return bytes(Cipher(algorithms.AES(key), getattr(modes, mode)(iv)).decryptor().update(block))
    # OpenSSL has no XTS with 192-bit keys, so this is IEEE 1619 by the letter.
    mask = int.from_bytes(Cipher(algorithms.AES(key[24:]), modes.ECB()).encryptor().update(iv), "little")
    aes, plain = Cipher(algorithms.AES(key[:24]), modes.ECB()).decryptor(), b""
    for at in range(0, len(block), 16):
        masked = (int.from_bytes(block[at:at + 16], "little") ^ mask).to_bytes(16, "little")
        plain += (int.from_bytes(aes.update(masked), "little") ^ mask).to_bytes(16, "little")
        mask = mask << 1 ^ (1 << 128 | 0x87) * (mask >> 127)
    return plain
