# shellcheck shell=bash
# Chooses, downloads and unpacks the packages that the small guest is made of.

# The general-purpose kernel: Debian's cloud kernel has no SATA or e1000 driver.
kernel_package() {
  if grep -q '^ID=ubuntu' /etc/os-release; then echo linux-image-generic; else echo linux-image-amd64; fi
}

PROGRAM_PACKAGES=(busybox-static dropbear-bin dhcpcd-base e2fsprogs socat)
LOADER_PACKAGES=(isolinux syslinux-common shim-signed grub-efi-amd64-signed)

package_versions() {
  apt-cache show --no-all-versions "$(kernel_package)" "${PROGRAM_PACKAGES[@]}" "${LOADER_PACKAGES[@]}" |
    grep -E '^(Package|Version):'
}

# with_dependencies PATTERN PACKAGE...: the packages, and all that they need through names that match PATTERN.
with_dependencies() {
  local pattern=$1 known grown
  grown=$(printf '%s\n' "${@:2}" | sort -u)
  until [ "${known:-}" = "$grown" ]; do
    known=$grown
    grown=$({
      echo "$known"
      xargs apt-cache depends --important <<< "$known" |
        awk -v pattern="$pattern" '$1 ~ /Depends:$/ && $2 ~ pattern { print $2 }'
    } | sort -u)
  done
  echo "$known"
}

# unpack_packages CACHE TREE: unpacks everything into TREE. CACHE keeps the downloads for the next build.
unpack_packages() {
  local cache=$1 tree=$2 package
  local -a names
  mapfile -t names < <(
    with_dependencies '^linux-(image|binary|modules|modules-extra)-[0-9]' "$(kernel_package)"
    with_dependencies '^(lib|zlib)' "${PROGRAM_PACKAGES[@]}"
    printf '%s\n' "${LOADER_PACKAGES[@]}"
  )
  mkdir -p "$cache"
  # apt's own unprivileged user may be unable to reach a folder under somebody's home.
  (cd "$cache" && apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3 download "${names[@]}")

  make_merged_usr "$tree"
  # Asked from an empty folder, apt names the file of every package; the cache may hold older ones too.
  (cd "$tree" && apt-get download --print-uris "${names[@]}") | while read -r _ package _; do
    dpkg-deb --fsys-tarfile "$cache/$package" | tar -x -C "$tree" --keep-directory-symlink --no-same-owner
  done
  depmod -b "$tree" "$(kernel_release "$tree")"
}

# Gives TREE one place for each file, whether a package says /bin or /usr/bin.
make_merged_usr() {
  local folder
  for folder in bin sbin lib lib64; do
    mkdir -p "$1/usr/$folder"
    ln -s "usr/$folder" "$1/$folder"
  done
}

kernel_release() { basename "$1"/usr/lib/modules/*; }
