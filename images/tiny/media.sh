# shellcheck shell=bash
# Writes the bootable disk and CD.
#
# The disk has an MBR, a FAT partition to boot from and an ext4 root. A BIOS starts syslinux, which loads the
# uncompressed kernel. UEFI starts the distribution's signed shim, GRUB and kernel, so Secure Boot works too.

# The timer options keep an emulated guest on a busy host from distrusting its clocks.
KERNEL_OPTIONS="console=tty0 console=ttyS0,115200 quiet panic=10 net.ifnames=0 no_timer_check tsc=reliable"
KERNEL_OPTIONS+=" scsi_mod.scan=sync libata.force=nodbdelay"
# Hardening that a guest with root as its only user can do without, and that is slow under emulation.
KERNEL_OPTIONS+=" cryptomgr.notests mitigations=off init_on_alloc=0 norandmaps noreplace-smp rodata=off"

make_kernels() {
  local packages=$1 folder=$2
  mkdir "$folder"
  cp -L "$packages"/boot/vmlinuz-* "$folder/signed"
  as --32 -o "$folder/entry.o" "${recipe:?}/kernel_entry.s"
  ld -m elf_i386 -Ttext 0x100000 --oformat binary -o "$folder/entry" "$folder/entry.o"
  /usr/bin/python3 "$recipe/uncompress_kernel.py" "$folder/signed" "$folder/entry" "$folder/fast"
}

pack_initramfs() { (cd "$1" && find . | sort | cpio --quiet -o -H newc -R 0:0); }

syslinux_config() {
  printf '%s\n' "DEFAULT tiny" "LABEL tiny" "LINUX /linux" "INITRD /initrd" "APPEND $KERNEL_OPTIONS"
}

add_uefi_loader() {
  local packages=$1 tree=$2 shim vendor
  mkdir -p "$tree"/EFI/{BOOT,debian,ubuntu}
  shim=$packages/usr/lib/shim/shimx64.efi.signed
  [ ! -f "$shim.latest" ] || shim=$shim.latest # Ubuntu's name
  cp "$shim" "$tree/EFI/BOOT/BOOTX64.EFI"
  cp "$packages/usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed" "$tree/EFI/BOOT/grubx64.efi"
  for vendor in debian ubuntu; do # a signed GRUB looks in its vendor's folder
    printf '%s\n' "linux /vmlinuz $KERNEL_OPTIONS" "initrd /initrd" boot > "$tree/EFI/$vendor/grub.cfg"
  done
}

# make_boot_partition WORK FILE: prints its size in MiB.
make_boot_partition() {
  local work=$1 file=$2 tree=$1/boot size
  mkdir "$tree"
  cp "$work/kernels/fast" "$tree/linux"
  cp "$work/kernels/signed" "$tree/vmlinuz"
  pack_initramfs "$work/initramfs" > "$tree/initrd"
  syslinux_config > "$tree/syslinux.cfg"
  add_uefi_loader "$work/packages" "$tree"

  size=$(($(size_in_mib "$tree") + 3))
  mkfs.fat -C -F 16 -s 16 -h 2048 -n TINY-BOOT "$file" $((size * 1024)) > /dev/null
  MTOOLS_SKIP_CHECK=1 mcopy -s -i "$file" "$tree"/* ::
  syslinux --install "$file"
  echo "$size"
}

make_disk() {
  local work=$1 image=$2 disk=$1/disk.raw boot_size root_start disk_size
  boot_size=$(
    set -e
    make_boot_partition "$work" "$work/boot.fat"
  )
  root_start=$((1 + boot_size))
  # At least 16 MiB to spare, rounded up to a multiple of 64 MiB.
  disk_size=$(((root_start + $(size_in_mib "$work/root") + 16 + 63) / 64 * 64))

  truncate -s "${disk_size}M" "$disk"
  printf '%s\n' "start=1MiB, size=${boot_size}MiB, type=ef, bootable" "start=${root_start}MiB, type=83" |
    sfdisk --quiet --no-tell-kernel "$disk"
  dd if="$work/packages/usr/lib/syslinux/mbr/mbr.bin" of="$disk" conv=notrunc status=none
  dd if="$work/boot.fat" of="$disk" bs=1M seek=1 conv=notrunc,sparse status=none
  # Large blocks and few inodes make growing it to many gigabytes quick.
  fakeroot mke2fs -q -F -t ext4 -b 4096 -N 1024 -m 0 -L tiny-root -d "$work/root" \
    -E offset=$((root_start << 20)) "$disk" "$((disk_size - root_start))M"
  qemu-img convert -f raw -O qcow2 "$disk" "$image"
}

# The CD runs from memory and leaves every disk alone.
make_iso() {
  local work=$1 image=$2 tree=$1/cd
  mkdir -p "$tree/isolinux"
  cp "$work/kernels/fast" "$tree/linux"
  pack_initramfs "$work/root" > "$tree/initrd"
  cp "$work"/packages/usr/lib/{ISOLINUX/isolinux.bin,syslinux/modules/bios/ldlinux.c32} "$tree/isolinux/"
  syslinux_config > "$tree/isolinux/isolinux.cfg"
  xorriso -report_about SORRY -as mkisofs -quiet -r -V TINY_CD -o "$image" -b isolinux/isolinux.bin \
    -c isolinux/boot.cat -no-emul-boot -boot-load-size 4 -boot-info-table "$tree" 2> "$work/xorriso.log" ||
    { cat "$work/xorriso.log" >&2 && return 1; }
}
