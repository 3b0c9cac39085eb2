# shellcheck shell=bash
# Puts tutti-guest into an image.

# add_agent PROGRAM TREE: it comes with its own libraries and loader, so that it runs in any image, whichever
# distribution it was built on.
add_agent() {
  local program=$1 folder=$2/usr/lib/tutti/agent library
  mkdir -p "$folder"
  strip -o "$folder/tutti-guest" "$program"
  for library in $(ldd "$program" | grep -o '/[^ ]*'); do
    cp -L "$library" "$folder/"
  done
}
