"""Rewrites a distribution's kernel (a bzImage) as one that needs no decompression.

Under software emulation, unpacking Debian's XZ kernel takes 4 s, which is more than all the rest of the boot.
The result keeps the original's real-mode set-up code, so any BIOS boot loader takes it. Where the
decompressor was, it has kernel_entry.s followed by the kernel as it lies in memory.

Usage: uncompress_kernel.py BZIMAGE ENTRY_CODE OUTPUT
"""

import struct
import subprocess
import sys
from pathlib import Path

# Offsets in the set-up header, from the x86 boot protocol.
SETUP_SECTORS = 0x1F1
SYSTEM_SIZE = 0x1F4
RELOCATABLE = 0x234
PAYLOAD_RANGE = 0x248

DECOMPRESSORS = {b"\xfd7": "xz", b"\x28\xb5": "zstd", b"\x1f\x8b": "gzip"}
LOADABLE_SEGMENT = 1
PAGE = 4096


def split(bzimage: bytes) -> tuple[bytearray, bytes]:
    """Returns the set-up code and the kernel as an ELF file."""
    setup_size = (bzimage[SETUP_SECTORS] + 1) * 512
    offset, length = struct.unpack_from("<II", bzimage, PAYLOAD_RANGE)
    payload = bzimage[setup_size + offset:][:length]
    program = DECOMPRESSORS.get(payload[:2])
    if program is None:
        sys.exit(f"the kernel is compressed with none of {', '.join(DECOMPRESSORS.values())}")
    if program != "gzip":
        payload = payload[:-4]  # The kernel's build appends the size, which only gzip's format includes.
    elf = subprocess.run([program, "-dc"], input=payload, stdout=subprocess.PIPE, check=True).stdout
    return bytearray(bzimage[:setup_size]), elf


def load(elf: bytes) -> tuple[int, int, bytearray]:
    """Returns the physical address, the entry point and the contents of the kernel's memory."""
    entry, table = struct.unpack_from("<QQ", elf, 24)
    row_size, rows = struct.unpack_from("<HH", elf, 54)
    headers = (struct.unpack_from("<IIQQQQQ", elf, table + row * row_size) for row in range(rows))
    segments = [(address, elf[offset:offset + stored].ljust(size, b"\0"))
                for kind, _, offset, _, address, stored, size in headers if kind == LOADABLE_SEGMENT]
    base = min(address for address, _ in segments)
    memory = bytearray(max(address + len(data) for address, data in segments) - base)
    for address, data in segments:
        memory[address - base:address - base + len(data)] = data
    return base, entry, memory


def main() -> None:
    bzimage, entry_code, output = map(Path, sys.argv[1:])
    setup, elf = split(bzimage.read_bytes())
    address, entry, memory = load(elf)

    # The zeros at the end are a third of the whole: writing them is quicker than reading them from disk.
    kernel = memory.rstrip(b"\0")
    kernel += bytes(-len(kernel) % PAGE)
    zeros = max(0, len(memory) - len(kernel))
    system = entry_code.read_bytes() + struct.pack("<IIII", address, entry, len(kernel), zeros) + kernel

    struct.pack_into("<I", setup, SYSTEM_SIZE, len(system) // 16)
    setup[RELOCATABLE] = 0  # The entry code is linked for 1 MiB.
    output.write_bytes(setup + system)


if __name__ == "__main__":
    main()
