# shellcheck shell=bash
# Assembles the guest's root file system and its initramfs from unpacked packages.

PROGRAMS=(dropbear dropbearkey dhcpcd mke2fs resize2fs socat)

# What it takes to reach the root file system on any disk bus.
BOOT_MODULES=(virtio_pci virtio_blk virtio_scsi ahci ata_piix nvme sd_mod ext4 crc32c_generic)
OTHER_MODULES=(
  virtio_net e1000 e1000e 8139cp virtio_rng virtio_balloon virtio_console button evdev
  sr_mod isofs vfat nls_cp437 nls_ascii nls_iso8859-1 nls_utf8 efivarfs
  pvpanic-mmio pvpanic-pci
)

# add_modules PACKAGES TREE MODULE...: the modules with all that they need, uncompressed so that they load fast.
add_modules() {
  local packages=$1 tree=$2 release folder files file name
  release=$(kernel_release "$packages")
  folder=$tree/usr/lib/modules/$release
  mkdir -p "$folder"
  files=$(modprobe -C /dev/null -d "$packages" -S "$release" --show-depends -a "${@:3}" |
    awk '$1 == "insmod" { print $2 }' | sort -u)
  for file in $files; do
    name=$(basename "$file")
    case $name in
      *.xz) xz -dc "$file" > "$folder/${name%.xz}" ;;
      *.zst) zstd -qdc "$file" > "$folder/${name%.zst}" ;;
      *) cp "$file" "$folder/" ;;
    esac
  done
  rm -f "$folder/crc32c-intel.ko" # fails to load, noisily, on a processor without SSE 4.2
  cp "$packages/usr/lib/modules/$release"/modules.{order,builtin,builtin.modinfo} "$folder/"
  depmod -b "$tree" "$release"
  # busybox reads all of these on each call, and needs only the first two.
  find "$folder" -name 'modules.*' -not -name modules.dep -not -name modules.alias -delete
}

# add_libraries PACKAGES TREE FILE: the shared libraries that FILE needs, and theirs.
add_libraries() {
  local packages=$1 tree=$2 folder=usr/lib/x86_64-linux-gnu library
  mkdir -p "$tree/$folder"
  for library in $(objdump -p "$3" | awk '$1 == "NEEDED" { print $2 }'); do
    [ ! -e "$tree/$folder/$library" ] || continue
    cp -L "$packages/$folder/$library" "$tree/$folder/"
    add_libraries "$packages" "$tree" "$tree/$folder/$library"
  done
}

add_program() {
  local packages=$1 tree=$2 name=$3 file
  file=$(find "$packages"/usr/{bin,sbin} -name "$name")
  cp -L --remove-destination "$file" "$tree/usr/bin/$name"
  add_libraries "$packages" "$tree" "$file"
}

# A tree with busybox and the mount points.
make_base_tree() {
  local packages=$1 tree=$2 applet
  make_merged_usr "$tree"
  mkdir -p "$tree"/{dev,proc,sys,mnt}
  cp "$packages/usr/bin/busybox" "$tree/usr/bin/"
  for applet in $("$tree/usr/bin/busybox" --list); do
    [ "$applet" = busybox ] || ln -s busybox "$tree/usr/bin/$applet"
  done
  ln -s ../bin/busybox "$tree/usr/sbin/modprobe" # where the kernel looks for it
}

make_root_tree() {
  local packages=$1 tree=$2 program
  make_base_tree "$packages" "$tree"
  for program in "${PROGRAMS[@]}"; do
    add_program "$packages" "$tree" "$program"
  done
  ln -s ../lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 "$tree/usr/lib64/"
  ln -s mke2fs "$tree/usr/bin/mkfs.ext4"
  ln -s usr/bin/init "$tree/init" # on the CD this tree is the initramfs
  add_modules "$packages" "$tree" "${BOOT_MODULES[@]}" "${OTHER_MODULES[@]}"

  cp -r "${recipe:?}/root/." "$tree/"
  mkdir -p "$tree"/{run,tmp,etc/dropbear,var/log,var/lib/{dhcpcd,cloud/scripts/per-boot}}
  mkdir -m 700 "$tree/root" "$tree/root/.ssh"
  chmod 1777 "$tree/tmp"
  ln -s ../run "$tree/var/run"
  ln -s ../run/resolv.conf "$tree/etc/resolv.conf"
  ln -s ../proc/mounts "$tree/etc/mtab"
}

make_initramfs_tree() {
  local packages=$1 tree=$2
  make_base_tree "$packages" "$tree"
  add_modules "$packages" "$tree" "${BOOT_MODULES[@]}"
  install -m 755 "${recipe:?}/initramfs-init" "$tree/init"
  install -D "$recipe/root/etc/tiny/load-drivers" "$tree/etc/tiny/load-drivers"
}
