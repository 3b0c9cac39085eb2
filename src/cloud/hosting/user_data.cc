#include "cloud/hosting/user_data.h"

#include "base/crypto.h"
#include "base/strings.h"

namespace tutti::hosting {
namespace {

// For any POSIX shell, with busybox or coreutils. `data` is set before it.
constexpr std::string_view kSupervisor = R"sh(
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
export PATH
disk=/dev/vdb
formatting=/var/lib/tutti-server/formatting

# Compares sums, so that a disk that cannot be read does not count as blank.
is_blank() {
  [ "$(head -c 1048576 $disk | md5sum)" = "$(head -c 1048576 /dev/zero | md5sum)" ]
}

# The marker tells a format that was cut short from data that is damaged, which is left alone.
format() {
  echo "tutti: formatting the blank data volume"
  touch $formatting && sync && mkfs.ext4 -q -F -m 0 $disk
}

mount_data() {
  grep -qs "^$disk " /proc/mounts && return
  [ -b $disk ] && mkdir -p "$data" || return
  if is_blank; then format || return; fi
  if ! mount -t ext4 $disk "$data"; then
    [ -e $formatting ] && format && mount -t ext4 $disk "$data" || return
  fi
  rm -f $formatting
  sync
  resize2fs $disk > /dev/null 2>&1 || echo "tutti: the data's file system could not be grown"
}

run_game() {
  echo "tutti: starting the game"
  (cd "$data" && exec setsid /var/lib/tutti-server/start) &
  game=$!
  wait $game
  echo "tutti: the game ended with status $?"
  kill -9 -$game 2> /dev/null # What it left behind could hold its port.
}

echo 10 > /proc/sys/kernel/panic # For a kernel that cannot tell the host of a panic.
pause=1
while true; do
  began=$(date +%s)
  if mount_data; then
    run_game
  else
    echo "tutti: the data volume cannot be mounted as ext4, and is left as it is; restore the server's data"
  fi
  [ $(($(date +%s) - began)) -lt 60 ] || pause=1
  sleep $pause
  [ $pause -ge 32 ] || pause=$((pause * 2))
done
)sh";

// systemd gives the game time to save at shutdown. Without it, cloud-init's per-boot folder serves.
constexpr std::string_view kInstaller = R"sh(
chmod 755 /var/lib/tutti-server/start /var/lib/tutti-server/supervise
if [ -d /run/systemd/system ]; then
  cat > /etc/systemd/system/tutti-server.service << 'UNIT'
[Unit]
Description=The hosted game server
After=network.target

[Service]
ExecStart=/var/lib/tutti-server/supervise
Restart=always
RestartSec=2
OOMPolicy=continue
SyslogIdentifier=game
StandardOutput=journal+console

[Install]
WantedBy=multi-user.target
UNIT
  mkdir -p /etc/systemd/system/multi-user.target.wants
  ln -sf ../tutti-server.service /etc/systemd/system/multi-user.target.wants/
  sync
  systemctl daemon-reload
  systemctl start --no-block tutti-server.service
else
  mkdir -p /var/lib/cloud/scripts/per-boot
  cat > /var/lib/cloud/scripts/per-boot/tutti-server << 'HOOK'
#!/bin/sh
setsid /var/lib/tutti-server/supervise < /dev/null > /dev/console 2>&1 &
HOOK
  chmod 755 /var/lib/cloud/scripts/per-boot/tutti-server
  sync
  /var/lib/cloud/scripts/per-boot/tutti-server
fi
)sh";

// Shell that writes a script byte for byte. No text contains its own hash, so none can end the document.
std::string WriteScript(std::string_view name, const std::string& text) {
  return fmt::format("cat > /var/lib/tutti-server/{0} << 'END{1}'\n{2}{3}\nEND{1}\n", name,
                     HexEncode(Sha256(text)), text.starts_with("#!") ? "" : "#!/bin/sh\n", text);
}

}  // namespace

std::string UserDataFor(const v1::ServerTemplateSpec& recipe) {
  return fmt::format("#!/bin/sh\nset -e\nmkdir -p /var/lib/tutti-server\n{}{}{}",
                     WriteScript("start", recipe.start_script()),
                     WriteScript("supervise", fmt::format("data={}{}", recipe.data_folder(), kSupervisor)),
                     kInstaller);
}

}  // namespace tutti::hosting
