# shellcheck shell=bash disable=SC2154 # scripts/demo sets folder and tutti
# The part of the demo that makes emulated nodes and a bare-metal server on them.

RACK_BRIDGE=tuttirack
SERVER=big

rack_pid() { running_pid "$folder/rack.pid" "$folder/rack"; }

# It outlives the daemon's restarts, as real machines do.
start_rack() {
  ! rack_pid > /dev/null || return 0
  rm -f "$folder/rack/inventory.csv"
  setsid "$PYTHON" -B -m rack "$folder/rack" --bridge $RACK_BRIDGE --nodes 3 \
    < /dev/null >> "$folder/rack.log" 2>&1 &
  echo $! > "$folder/rack.pid"
  until [ -f "$folder/rack/inventory.csv" ]; do
    kill -0 $! 2> /dev/null || fail "the rack did not start:"$'\n'"$(tail -n 5 "$folder/rack.log")"
    sleep 0.05
  done
}

stop_rack() { stop_process rack_pid; }

# server_field EXPRESSION: of the server's status, which is `s` in Python.
server_field() {
  "$tutti" server get $SERVER -o json | "$PYTHON" -c "import json, sys; s = json.load(sys.stdin)['status']; print($1)"
}

create_server() {
  exists node node3 || show node import "$folder/rack/inventory.csv" --assigned-to default
  exists image tiny-server || show image import tiny-server build/images/tiny-server.qcow2
  exists network rack || show network create rack --provisioning --ipv4-cidr 10.213.7.0/24
  echo $'\nThe nodes are emulated, so their boot takes a minute or two.'
  show server create $SERVER --network rack --image tiny-server --node-count 2 --data 1G
}

run_server() {
  local node key=$folder/$SERVER.pem
  if exists server $SERVER && [ "$(server_field 'len(s["members"])')" = 0 ]; then
    show server delete $SERVER # An earlier run's has failed.
  fi
  if exists server $SERVER; then
    for node in $(server_field '*(member["node"] for member in s["members"])'); do show node start "$node"; done
  else
    create_server
  fi
  "$tutti" server tunnel $SERVER 22 --timeout 5m < /dev/null > /dev/null
  show server rekey $SERVER
  (umask 077 && "$tutti" server reveal-key $SERVER > "$key")
  # shellcheck disable=SC2016 # the node expands it
  show server ssh $SERVER -i "$key" -- 'echo "Hello from $(hostname), the $(cat /etc/tutti/role)"; cat /etc/tutti/peers; df -h /'
  show node list
}

print_rack_next_steps() {
  say "The server is running. To go on:"
  printf '  %-24s sudo %s\n' \
    "A shell on the leader:" "$tutti server ssh $SERVER -i $folder/$SERVER.pem" \
    "Add the third node:" "$tutti server grow $SERVER" \
    "A node's serial log:" "less $folder/rack/node1/console.log" \
    "All other commands:" "$tutti --help" \
    "Remove it all:" "./run demo --clean"
}
